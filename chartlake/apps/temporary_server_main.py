"""The program of the temporary Prefect server."""

import asyncio
import socket

from chartlake.processes import adopt_channel


async def serve(listener: socket.socket) -> None:
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface
    from sqlalchemy.schema import CreateIndex, CreateTable

    database = provide_database_interface()
    # The database is new and is thrown away, so its tables can be made at once instead of by years of migrations.
    async with (await database.engine()).begin() as connection:
        for table in database.Base.metadata.tables.values():
            await connection.execute(CreateTable(table))
            # Prefect relies on the unique ones. Some of the others are declared twice.
            for index in (index for index in table.indexes if index.unique):
                await connection.execute(CreateIndex(index))
    app = create_app(ephemeral=True, webserver_only=True)
    await uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_keep_alive=3600)).serve([listener])


if __name__ == "__main__":
    asyncio.run(serve(socket.socket(fileno=adopt_channel())))
