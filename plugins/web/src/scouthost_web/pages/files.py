"""A file of the project: its page, and its bytes."""

from urllib.parse import quote

from starlette.responses import FileResponse, Response

from scouthost import ParameterError
from scouthost_web.views.graphs import draw
from scouthost_web.views.previews import media_type, preview, readable
from scouthost_web.visit import Visit, route

# A page or an SVG picture from the project gets an origin of its own, runs no script and loads nothing.
_SANDBOX = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"


def show_file(visit: Visit) -> Response:
    shown = preview(visit, visit.query.get("path") or ".")
    job = visit.host.jobs.id_of(shown.path)
    graph = verdict = None
    if "jobs" in visit.site.sections and shown.kind != "folder" and not job:
        checker = visit.site.checker()
        recipe = checker.lineage.recipe_for_file(shown.path, checker.lineage.digest(shown.path))
        verdict = checker.check_recipe(recipe) if recipe.steps else None
        graph = draw(visit, shown.path, checker)
    return visit.render("file", file=shown, job=job, graph=graph, verdict=verdict)


def send_file(visit: Visit) -> Response:
    file = readable(visit, visit.query.get("path") or ".")
    if file.is_dir():
        raise ParameterError(f"{visit.host.access.relative(file)} is a folder. Choose a file in it.")
    shown_as = media_type(file)
    # Whatever is neither a picture nor a page is only bytes to save, so none of it can pass for our script or style.
    disposition = f"{'inline' if shown_as else 'attachment'}; filename*=utf-8''{quote(file.name, errors='replace')}"
    headers = {"Content-Security-Policy": _SANDBOX, "Content-Disposition": disposition}
    return FileResponse(file, headers=headers, media_type=shown_as or "application/octet-stream")


ROUTES = [route("/file", show_file), route("/raw", send_file)]
