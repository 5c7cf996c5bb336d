# MinIO no longer publishes images. This is conda-forge's build, which the tests run too.
FROM mambaorg/micromamba:2.0.5
RUN micromamba install --yes --name base --channel conda-forge \
        minio-server=2025.01.20.14.49.07 minio-client=2025.08.13.08.35.41 \
    && micromamba clean --all --yes \
    && mkdir "/home/$MAMBA_USER/data"
ENV PATH=/opt/conda/bin:$PATH MINIO_UPDATE=off MC_UPDATE=off
CMD ["minio", "server", "--quiet", "/home/mambauser/data"]
