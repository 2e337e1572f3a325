from django.urls import path

from audit import api, views

urlpatterns = [
    path("audit/", views.entry_list, name="audit"),
    path("audit/<int:seq>/", views.entry_detail, name="audit-entry"),
    path("audit/export/<kind>/", views.export, name="audit-export"),
    path("audit/actions/<int:proposal>/", views.action, name="audit-action"),
    path("audit/actions/<int:proposal>/receipt/", views.receipt, name="audit-receipt"),
    path("api/v1/audit/", api.entries),
    path("api/v1/audit/export/<kind>/", api.export),
    path("api/v1/audit/receipts/<int:proposal>/", api.receipt),
]
