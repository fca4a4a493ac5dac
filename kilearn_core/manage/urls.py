from django.urls import path

from kilearn_core.manage import audit, own_keys, people, projects

app_name = "manage"
urlpatterns = [
    path("people/", people.people, name="people"),
    path("people/<int:user_id>/", people.change_person, name="change_person"),
    path("people/<int:user_id>/projects/", people.projects_of, name="person_projects"),
    path("people/<int:user_id>/link/", people.password_link, name="password_link"),
    path("projects/", projects.projects, name="projects"),
    path("projects/<int:project_id>/", projects.project, name="project"),
    path("projects/<int:project_id>/keys/", projects.add_key, name="add_key"),
    path("keys/", own_keys.own_keys, name="own_keys"),
    path("keys/<int:key_id>/revoke/", projects.revoke, name="revoke_key"),
    path("audit/", audit.audit_log, name="audit"),
    path("audit/export.csv", audit.export_csv, name="audit_csv"),
    path("audit/export.jsonl", audit.export_jsonl, name="audit_jsonl"),
]
