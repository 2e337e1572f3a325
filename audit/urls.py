from django.urls import path

from audit import api, views

urlpatterns = [
    path("audit/", views.entry_list, name="audit"),
    path("audit/<int:seq>/", views.entry_detail, name="audit-entry"),
    path("api/v1/audit/", api.entries),
]
