"""The program of the temporary Prefect server."""

import asyncio
import socket

from chartlake.processes import adopt_channel


async def serve(listener: socket.socket) -> None:
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface

    database = provide_database_interface()
    # The database is new and is thrown away, so its tables can be made at once instead of by years of migrations.
    async with (await database.engine()).begin() as connection:
        await connection.run_sync(database.Base.metadata.create_all)
    app = create_app(ephemeral=True, webserver_only=True)
    await uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_keep_alive=3600)).serve([listener])


if __name__ == "__main__":
    asyncio.run(serve(socket.socket(fileno=adopt_channel())))
