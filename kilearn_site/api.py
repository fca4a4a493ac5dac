from importlib.metadata import version

from csp.constants import SELF, UNSAFE_INLINE
from csp.decorators import csp_update
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from ninja import NinjaAPI

import approvals.api
import kilearn_core.auth.api
import learning.api
import learning.memory.api
import learning.memory.lessons.api
import learning.otlp.api
import learning.transcripts.api
import skills.api
from kilearn_core.api import JsonApi, JsonParser, KeyAuth, install_error_handlers

api = JsonApi(
    title="kilearn",
    version=version("kilearn"),
    description="Send a key as `Authorization: Bearer KEY`. 202 always means: waits for a person.",
    docs_url=None,
    urls_namespace="api",
    auth=KeyAuth(),
    parser=JsonParser(),
)
install_error_handlers(api)
approvals.api.install(api)

for app in (kilearn_core.auth, learning, learning.memory, learning.transcripts, skills, approvals):
    api.add_router("", app.api.router)
api.add_router("", learning.memory.lessons.api.router)

# Exporters append /v1/traces to their endpoint, so this one stands outside /api.
otlp = NinjaAPI(openapi_url=None, urls_namespace="otlp", auth=KeyAuth())
install_error_handlers(otlp)
otlp.add_router("", learning.otlp.api.router)


@csp_update({"style-src": [SELF, UNSAFE_INLINE]})  # Swagger UI styles its elements inline.
def reference(request: HttpRequest) -> HttpResponse:
    """The API's reference, from local files. Like the schema, it holds no stored data."""
    options = {"url": reverse("api:openapi-json"), "deepLinking": True, "validatorUrl": None}
    return render(request, "api_reference.html", {"options": options})
