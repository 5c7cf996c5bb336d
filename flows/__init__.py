"""The Prefect flows. They order tasks; the logic lives in the packages below."""
