"""Serving the review page on loopback."""

import gc
import logging
import secrets
import signal
import sys

from ...errors import NclError
from ...linking.linker import Linker
from .codes import code_details, search
from .controller import Controller
from .job import RetrainingJob


def serve(controller: Controller, job: RetrainingJob, port: int) -> None:
    """Until it is interrupted. Waitress keeps no log of requests."""
    # Here, as every command imports this module.
    from waitress.server import create_server

    from .app import create_app

    token = secrets.token_urlsafe(24)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        # A large response is otherwise spooled through a temporary file.
        server = create_server(create_app(controller, job, token), host="127.0.0.1", port=port, outbuf_overflow=2**28)
    except OSError as error:
        raise NclError(f"Port {port} cannot be used ({error.strerror}); give another --port, or 0 for any.") from None
    _warm_up(controller.linker)
    # A browser does not send what follows the "#", and the page takes it out of the address bar.
    address = f"http://127.0.0.1:{server.effective_port}/#token={token}"  # type: ignore[union-attr]
    print(f"Review {controller.store.path.name} at\n\n    {address}\n\nCtrl-C stops the server.", flush=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        server.run()
    finally:
        job.stop()


def _warm_up(linker: Linker) -> None:
    """Builds what the first requests would wait for. A collection that passed over it all would stall a later one."""
    list(linker.link(["pain"]))
    search("pain", linker)
    code_details(next(iter(linker.bundle.ontology)), linker.bundle)
    gc.freeze()
