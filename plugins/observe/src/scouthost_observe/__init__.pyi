from .tracer import start_tracing as start_tracing
