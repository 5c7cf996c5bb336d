from tests.review.site import reviewer, site  # noqa: F401
from tests.support.browser import browser, page  # noqa: F401
