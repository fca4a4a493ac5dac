from ninja import Router

from skills.api import endpoints, evaluations

router = Router()
for part in (evaluations, endpoints):
    router.add_router("", part.router)
