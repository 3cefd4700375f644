"""Data from elsewhere. The same data always give the same run. The readers are slow to import, so each waits."""

from fastapi import APIRouter, Response

from labctl.api.parameters import Operator, made
from labctl.domain.records import Run
from labctl.domain.requests import ImageImport, TableImport, TableUpload
from labctl.operations.service import Service
lazy from labctl.operations.imports import images, results


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(prefix="/imports", tags=["imports"]), service.store

    @routes.post("/results", status_code=201)
    def import_results(request: TableImport, operator: Operator, response: Response) -> Run:
        """A table of settings with their Qf, or with their PCC, SSIM and PSNR."""
        return made(response, service.queue_import(results.plan(store, request), operator))

    @routes.post("/images/names")
    def images_named(request: TableUpload) -> list[str]:
        """The files that a table names, which have to be uploaded before it is imported."""
        return images.image_names(store, request)

    @routes.post("/images", status_code=201)
    def import_images(request: ImageImport, operator: Operator, response: Response) -> Run:
        """Score images that were captured elsewhere."""
        return made(response, service.queue_import(images.plan(store, request), operator))

    return routes
