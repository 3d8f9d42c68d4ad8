"""Clients for the tests' MinIO: ours, and MinIO's own SDK to compare with."""

import minio

from docmill.stores.s3.store import S3Store
from tests.support.servers import HOST


def s3_store(server, *, port=None, keys=None, **options):
    keys = keys or (server.access_key, server.secret_key)
    return S3Store(f"http://{HOST}:{port or server.port}", keys=keys, **options)


def sdk(server):
    return minio.Minio(
        f"{HOST}:{server.port}",
        access_key=server.access_key,
        secret_key=server.secret_key,
        region=server.region,
        secure=False,
    )
