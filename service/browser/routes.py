"""Every page."""

from service.browser import job_pages, reference, schedule_pages, sign_in, submit_page

ROUTERS = [each.router for each in (job_pages, submit_page, schedule_pages, sign_in, reference)]
