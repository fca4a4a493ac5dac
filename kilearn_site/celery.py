import os

from celery import Celery

from kilearn_core.jobs import run_job

# Celery prefers these to its configuration, and they would be meant for another application.
for name in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[name]

app = Celery("kilearn")
app.config_from_object("django.conf:settings", namespace="CELERY")


@app.task(name="kilearn.look_at_job")
def look_at_job(job_id: int) -> None:
    run_job(job_id)
