"""Sets a Prefect server up to run chartlake: pools, deployments and automations."""
