from django.urls import path

from approvals import api, freeze_views, views

urlpatterns = [
    path("approvals/", views.inbox, name="proposals"),
    path("approvals/new/<action>/", views.propose, name="propose"),
    path("approvals/<int:pk>/", views.detail, name="proposal"),
    path("approvals/freezes/", freeze_views.freezes, name="freezes"),
    path("approvals/freezes/<int:pk>/lift/", freeze_views.lift, name="lift"),
    path("approvals/banners/", freeze_views.banners, name="banners"),
    path("report/", views.figures, name="report"),
    path("api/v1/proposals/", api.proposals),
    path("api/v1/proposals/<int:pk>/", api.proposal),
    path("api/v1/proposals/<int:pk>/approve/", api.approve),
    path("api/v1/proposals/<int:pk>/reject/", api.reject),
    path("api/v1/proposals/<int:pk>/confirm/", api.confirm),
    path("api/v1/proposals/<int:pk>/withdraw/", api.withdraw),
    path("api/v1/proposals/<int:pk>/settle/", api.settle),
    path("api/v1/proposals/<int:pk>/afresh/", api.afresh),
    path("api/v1/proposals/<int:pk>/break-glass/", api.break_glass),
    path("api/v1/proposals/<int:pk>/review/", api.review),
    path("api/v1/freezes/", api.freezes),
    path("api/v1/freezes/<int:pk>/lift/", api.lift),
]
