from ninja import Router

from skills.api import changes, endpoints, evaluations

router = Router()
for part in (evaluations, changes, endpoints):
    router.add_router("", part.router)
