"""Following a task that was started from the page, and the buttons that start `refresh` and `reproduce`."""

from starlette.responses import Response

from scouthost_web import links
from scouthost_web.runs import Run
from scouthost_web.views.previews import preview
from scouthost_web.visit import NotFound, Visit, route

# A task that ends within this time goes straight to its result.
PATIENCE_SECONDS = 1.0


def show_run(visit: Visit) -> Response:
    run = _find(visit)
    status = run.status
    job = run.job if status != "running" else None
    record = visit.host.jobs.read(job) if job else None
    # If a dependency failed, the record may not say so.
    if record and "jobs" in visit.site.sections and (run.error is None or record.details.error):
        notices = ["Nothing that it rests on has changed, so this earlier result was replayed."] if run.replayed else []
        return visit.go_to(links.job(record.id), *notices)
    result = preview(visit, record.path) if record and record.path.is_file() else None
    return visit.render("run", run=run, status=status, log="\n".join(run.lines.copy()), result=result)


def cancel_run(visit: Visit) -> Response:
    run = _find(visit)
    run.cancel.set()
    run.ended.wait(PATIENCE_SECONDS)
    return visit.go_to(f"/runs/{run.key}")


def make_again(visit: Visit) -> Response:
    name = visit.path.removeprefix("/")
    if (task := visit.host.catalog.installed_task(name)) is None:
        raise NotFound(f"{name} needs the plugin jobs. Install or enable it.")
    run = visit.site.runs.start(task.workflow, name, {key: text for key, text in visit.form.items() if text})
    run.ended.wait(PATIENCE_SECONDS)
    return visit.go_to(f"/runs/{run.key}")


def _find(visit: Visit) -> Run:
    if run := visit.site.runs.get(visit.route["key"]):
        return run
    raise NotFound("This run is from before the server was started, or long ago. Look for it among the jobs.")


ROUTES = [
    route("/runs/{key}", show_run),
    route("/runs/{key}/cancel", cancel_run, "POST"),
    route("/refresh", make_again, "POST"),
    route("/reproduce", make_again, "POST"),
]
