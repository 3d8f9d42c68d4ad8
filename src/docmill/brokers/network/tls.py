"""TLS, by Python's own `ssl`. Proton's TLS is not used, because some builds silently lack it."""

import ssl
from pathlib import Path

import structlog

from docmill.brokers.endpoints import Endpoint
from docmill.core.errors import BrokerUnavailableError, ConfigError, DocmillError

log = structlog.get_logger()


def make_context(endpoint: Endpoint, ca_file: str | Path | None) -> ssl.SSLContext | None:
    ca_file = ca_file or endpoint.ca_file
    if not endpoint.tls:
        if ca_file:
            log.warning("A CA file is set, but the broker URL does not ask for TLS", broker=str(endpoint))
        return None
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except (OSError, ValueError) as error:
        raise ConfigError(
            f"Cannot read CA certificates from {str(ca_file)!r}: {error}. They must be in PEM form. "
            "For a Java trust store, make that with: keytool -list -rfc -keystore STORE > ca.pem"
        ) from None
    # From Python 3.13 on, the default context refuses a CA certificate that has no key usage extension. Java accepts
    # those, and `openssl req -x509` makes them. The chain, the dates and the host name are still checked.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if endpoint.certificate_file:
        try:
            context.load_cert_chain(endpoint.certificate_file, endpoint.key_file, endpoint.key_password)
        except (OSError, ValueError) as error:
            raise ConfigError(
                f"Cannot read a certificate and its key from {endpoint.certificate_file!r}: {error}. They must be in "
                "PEM form. For a Java key store, make that with: openssl pkcs12 -in STORE -out client.pem"
            ) from None
    if not (endpoint.check_certificate and endpoint.check_host):
        log.warning("The broker URL turns off a check of the broker's certificate", broker=str(endpoint))
        context.check_hostname = False
    if not endpoint.check_certificate:
        context.verify_mode = ssl.CERT_NONE
    return context


def explain_socket_error(endpoint: Endpoint, error: BaseException) -> DocmillError:
    """Turn a socket's error into ours: a ConfigError if waiting cannot fix it."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return ConfigError(
            f"The certificate of {endpoint} is not trusted: {error.verify_message.rstrip('.')}. "
            "Name the broker as its certificate does, and give a private CA's certificate as the CA file."
        )
    reason = (error.reason or "") if isinstance(error, ssl.SSLError) else ""
    if reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
        return ConfigError(f"{endpoint} does not speak TLS. Name the broker's TLS port, usually 5671.")
    if "CERTIFICATE" in reason or "UNKNOWN_CA" in reason:
        return ConfigError(f"{endpoint} wants a client certificate that it trusts ({reason}). Name one in the URL.")
    return BrokerUnavailableError(
        f"No connection to {endpoint}: {str(error) or type(error).__name__}. Check that the broker runs there."
    )
