"""Data from elsewhere. The same data always give the same run. The readers are slow to import, so each waits."""

from fastapi import APIRouter, Response

from labctl.api.parameters import Operator, made
from labctl.domain.records import Run
from labctl.domain.requests import ImageImport, TableImport, TableUpload, TrainingRequest
from labctl.domain.states import Status
from labctl.operations.large_uploads import read_table_upload
from labctl.operations.service import Service
from labctl.store.runs import NewRun
lazy from labctl.operations.imports import images, replacement, results


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(prefix="/imports", tags=["imports"]), service.store

    def queue(new: NewRun, request: TableImport, operator: str) -> Run:
        replacement.check_replaced(store, new)
        run = service.queue_import(new, operator)
        # Rows that were imported before are not committed again, so the compute process replaces nothing for them.
        if request.replaces and run.status == Status.FINISHED:
            if replacement.replace_runs(store, run.id, request.replaces) and request.retrain:
                service.train(TrainingRequest(runs=store.runs.like(run.id)))
            return store.runs.get(run.id)
        return run

    @routes.post("/results", status_code=201)
    def import_results(request: TableImport, operator: Operator, response: Response) -> Run:
        """A table of settings with their Qf, or with their PCC, SSIM and PSNR."""
        return made(response, queue(read_table_upload(store, results.plan, request), request, operator))

    @routes.post("/images/names")
    def images_named(request: TableUpload) -> list[str]:
        """The files that a table names, which have to be uploaded before it is imported."""
        return read_table_upload(store, images.image_names, request)

    @routes.post("/images", status_code=201)
    def import_images(request: ImageImport, operator: Operator, response: Response) -> Run:
        """Score images that were captured elsewhere."""
        return made(response, queue(read_table_upload(store, images.plan, request), request, operator))

    return routes
