"""`docmill serve`"""

from docmill.app.boost import EXTRACTOR, boost_wire, load_settings
from docmill.app.service import serve
from docmill.cli.options import ConfigOption


def command(config: ConfigOption = None) -> None:
    """Run the text-extraction service. With no settings, it uses the embedded queue and store."""
    loaded, _ = load_settings(config)
    serve(loaded, EXTRACTOR, boost_wire(loaded))
