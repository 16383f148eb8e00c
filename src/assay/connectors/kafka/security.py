"""Turns the Java client's SASL and TLS settings into librdkafka's."""

import re
from collections.abc import Mapping
from pathlib import Path

from assay.errors import CodeError, UnsupportedError, UsageError
from assay.project.paths import PathMap
from assay.project.secrets import conceal

_JAAS_PAIR = re.compile(r"""([\w.]+)\s*=\s*("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^\s;"']+)""")
_LOGIN = {"username": "sasl.username", "password": "sasl.password"}
_MODULES = ("PlainLoginModule", "ScramLoginModule")
_RENAMED = {
    "ssl.truststore.certificates": "ssl.ca.pem",
    "ssl.keystore.certificate.chain": "ssl.certificate.pem",
    "ssl.keystore.key": "ssl.key.pem",
}
# A store's type is told from its content, and OpenSSL agrees on the protocol with the broker.
_NEEDLESS = (
    *("ssl.truststore.type", "ssl.keystore.type", "ssl.truststore.password"),
    *("ssl.protocol", "ssl.enabled.protocols", "ssl.provider", "ssl.secure.random.implementation"),
    *("ssl.keymanager.algorithm", "ssl.trustmanager.algorithm"),
)
_LOGIN_TUNING = tuple(f"sasl.login.{what}." for what in ("refresh", "retry", "connect", "read"))
_SECRET = re.compile(r"password|secret|jaas|\.key$|\.key\.pem$|oauthbearer\.config")
_JKS = b"\xfe\xed\xfe\xed"


def translated(settings: Mapping[str, str], path_map: PathMap) -> dict[str, str]:
    """From here on the secrets among them are blanked out of whatever Assay shows."""
    for key, value in settings.items():
        if _SECRET.search(key):
            conceal(value)
    made = {
        _RENAMED.get(key, key): value
        for key, value in settings.items()
        if key not in _NEEDLESS and not key.startswith(_LOGIN_TUNING)
    }
    if jaas := made.pop("sasl.jaas.config", None):
        made |= _login(jaas)
    if made.get("ssl.endpoint.identification.algorithm") == "":
        made["ssl.endpoint.identification.algorithm"] = "none"
    for key in made:
        if key.startswith("ssl.") and key.endswith(".location"):
            made[key] = _file(key, made[key], path_map)
    if trusted := made.pop("ssl.truststore.location", None):
        made["ssl.ca.location"] = _trust_store(trusted)
    if own := made.pop("ssl.keystore.location", None):
        made |= _key_store(own)
    return made


def _login(jaas: str) -> dict[str, str]:
    """The class's package is passed over, so that Databricks' `kafkashaded.` prefix serves too."""
    module = re.match(r"\s*(?:[\w$]+\.)*(\w+Module)\s", jaas)
    if module is None:
        raise CodeError(
            "`kafka.sasl.jaas.config` does not start with a login module.",
            hint='Write it as ...PlainLoginModule required username="..." password="...";',
        )
    if module[1] not in _MODULES:
        raise UnsupportedError(
            f"The login module `{module[1]}` is not supported.",
            hint="Use PLAIN or SCRAM, or give librdkafka's own settings, such as "
            "`kafka.sasl.oauthbearer.method`, in the place of the JAAS text.",
        )
    pairs = {key: _unquoted(value) for key, value in _JAAS_PAIR.findall(jaas)}
    conceal(pairs.get("password", ""))
    if missing := [key for key in _LOGIN if key not in pairs]:
        raise CodeError(f"`kafka.sasl.jaas.config` lacks `{missing[0]}`.")
    return {setting: pairs[key] for key, setting in _LOGIN.items()}


def _unquoted(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if value[0] in "\"'" else value


def _file(key: str, spelt: str, path_map: PathMap) -> str:
    if not Path(here := path_map.locate(spelt)).exists():
        raise UsageError(f"There is no file {here}, which `kafka.{key}` names.")
    return here


def _trust_store(path: str) -> str:
    if not _is_pem(path):
        raise UnsupportedError(
            f"The trust store {path} is not a PEM file.",
            hint="Make one with `keytool -list -rfc -keystore STORE > ca.pem`, and map the "
            "store's path to it under `paths`.",
        )
    return path


def _key_store(path: str) -> dict[str, str]:
    if _is_pem(path):
        return {"ssl.certificate.location": path, "ssl.key.location": path}
    if Path(path).read_bytes().startswith(_JKS):
        raise UnsupportedError(
            f"The key store {path} is a JKS file, which only Java reads.",
            hint="Convert it with `keytool -importkeystore -srckeystore STORE -destkeystore "
            "client.p12 -deststoretype PKCS12`, and map the store's path to that under `paths`.",
        )
    return {"ssl.keystore.location": path}


def _is_pem(path: str) -> bool:
    return b"-----BEGIN" in Path(path).read_bytes()
