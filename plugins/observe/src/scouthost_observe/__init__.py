"""The tracer: ptrace, with a seccomp filter that stops a process only where it names a path or an address."""
