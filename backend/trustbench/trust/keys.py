"""What an attestation key and an endorsement key must be like."""

import hashlib
from dataclasses import dataclass

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

from trustbench.trust import structures
from trustbench.trust.messages import SignedQuote
from trustbench.trust.structures import Attest, Attribute, BadEvidence, PublicArea, PublicKey

_HELD_BY_THE_TPM = (
    Attribute.fixedTPM
    | Attribute.fixedParent
    | Attribute.sensitiveDataOrigin
    | Attribute.restricted
)
_ENDORSEMENT_HIERARCHY = bytes.fromhex("4000000b")
_ECDSA_SIGNATURE_BYTES = 64


@dataclass(frozen=True)
class AttestationKey:
    """A restricted key signs a quote only if the TPM itself wrote it."""

    name: bytes
    key: PublicKey

    @classmethod
    def read(cls, area: bytes) -> "AttestationKey":
        public = structures.read_public(area)
        _require(public, "attestation key", Attribute.sign, never=Attribute.decrypt)
        # RSA serves a TPM that has no ECC. Some chips make a modulus that is a bit short.
        is_rsa = isinstance(public.key, rsa.RSAPublicKey)
        scheme, size = (structures.ALG_RSASSA, 256) if is_rsa else (structures.ALG_ECDSA, 32)
        found = (public.scheme, public.name_hash.name, (public.key.key_size + 7) // 8)
        if found != ((scheme, structures.ALG_SHA256), "sha256", size):
            raise BadEvidence("the attestation key is not ECDSA P-256 or RSASSA 2048, with SHA-256")
        return cls(public.name, public.key)

    def open(self, quote: SignedQuote) -> Attest:
        try:
            if isinstance(self.key, rsa.RSAPublicKey):
                self.key.verify(quote.signature, quote.attest, padding.PKCS1v15(), hashes.SHA256())
            else:
                self.key.verify(_as_der(quote.signature), quote.attest, ec.ECDSA(hashes.SHA256()))
        except InvalidSignature:
            raise BadEvidence("a quote is not signed by the attestation key") from None
        return structures.read_quote(quote.attest)

    def is_endorsement_primary(self, attest: Attest) -> bool:
        """In the owner's and the NULL hierarchy, a TPM scrambles the firmware version."""
        qualified = hashlib.sha256(_ENDORSEMENT_HIERARCHY + self.name).digest()
        return attest.signer == self.name[:2] + qualified


def read_endorsement_key(area: bytes) -> PublicArea:
    public = structures.read_public(area)
    _require(public, "endorsement key", Attribute.decrypt, never=Attribute.sign)
    if public.cipher not in [
        (structures.ALG_AES, bits, structures.ALG_CFB) for bits in (128, 192, 256)
    ]:
        raise BadEvidence("the endorsement key does not protect with AES in CFB mode")
    return public


def precedence(key: PublicKey) -> int:
    """Orders the kinds of EK, lowest first: RSA 2048, which nearly every TPM has, then by size."""
    if isinstance(key, rsa.RSAPublicKey):
        return 0 if key.key_size <= 2048 else round(key.key_size, -2)
    return key.key_size


def _as_der(signature: bytes) -> bytes:
    if len(signature) != _ECDSA_SIGNATURE_BYTES:
        raise InvalidSignature
    return encode_dss_signature(int.from_bytes(signature[:32]), int.from_bytes(signature[32:]))


def _require(public: PublicArea, what: str, use: Attribute, *, never: Attribute) -> None:
    missing = [str(each.name) for each in _HELD_BY_THE_TPM | use if not public.attributes & each]
    if missing:
        raise BadEvidence(f"the {what} lacks the attribute {', '.join(missing)}")
    if public.attributes & never:
        raise BadEvidence(f"the {what} must not have the attribute {never.name}")
