"""Picks the main values out of an electronic invoice's XML, in UBL, CII or ZUGFeRD 1."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from docmill.extraction.formats.safe_xml import Element, local_name
from docmill.extraction.invoice_data import EInvoice

CREDIT_NOTE_CODES = frozenset(["81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "532"])

_LINES = ("InvoiceLine", "CreditNoteLine", "DebitNoteLine", "*/IncludedSupplyChainTradeLineItem")
_CII_TOTALS = ("*/*/SpecifiedTradeSettlementHeaderMonetarySummation", "*/*/SpecifiedTradeSettlementMonetarySummation")
_ACCOUNTS = (
    "PaymentMeans/PayeeFinancialAccount/ID",
    "*/*/*/PayeePartyCreditorFinancialAccount/IBANID",
    "*/*/*/PayeePartyCreditorFinancialAccount/ProprietaryID",
)
_VAT_TOTALS = ("TaxTotal/TaxAmount", *(f"{totals}/TaxTotalAmount" for totals in _CII_TOTALS))
# Each value's paths from the root, of which the first that has a text counts.
_VALUES = {
    "invoice_number": ("ID", "ExchangedDocument/ID", "HeaderExchangedDocument/ID"),
    "issue_date": ("IssueDate", "*/IssueDateTime/DateTimeString"),
    "due_date": ("DueDate", "PaymentMeans/PaymentDueDate", "*/*/SpecifiedTradePaymentTerms/DueDateDateTime/*"),
    "currency": ("DocumentCurrencyCode", "*/*/InvoiceCurrencyCode"),
    "net": ("LegalMonetaryTotal/TaxExclusiveAmount", *(f"{totals}/TaxBasisTotalAmount" for totals in _CII_TOTALS)),
    "total": ("LegalMonetaryTotal/TaxInclusiveAmount", *(f"{totals}/GrandTotalAmount" for totals in _CII_TOTALS)),
    "amount_due": ("LegalMonetaryTotal/PayableAmount", *(f"{totals}/DuePayableAmount" for totals in _CII_TOTALS)),
    "payment_reference": ("PaymentMeans/InstructionID", "PaymentMeans/PaymentID", "*/*/PaymentReference"),
    "supplier_vat_number": (
        "AccountingSupplierParty/Party/PartyTaxScheme/CompanyID",
        "*/*/SellerTradeParty/SpecifiedTaxRegistration/ID[@schemeID='VA']",
    ),
}
_LINE_VALUES = {
    "description": ("Item/Name", "SpecifiedTradeProduct/Name"),
    "quantity": ("InvoicedQuantity", "CreditedQuantity", "DebitedQuantity", "*/BilledQuantity"),
    "unit_price": ("Price/PriceAmount", "*/NetPriceProductTradePrice/ChargeAmount"),
    "amount": ("LineExtensionAmount", "*/*/LineTotalAmount"),
}


def main_values(invoice: Element) -> EInvoice:
    values = _texts(invoice, _VALUES)
    # The tax may be given in a second currency too.
    for element in _find_all(invoice, _VAT_TOTALS):
        if element.text and element.get("currencyID") in (None, values.get("currency")):
            values.setdefault("vat", element.text.strip())
    if "OIOUBL" in _first_text(invoice, ("CustomizationID",)):  # Its TaxExclusiveAmount holds the tax.
        values.pop("net", None)
    code = _first_text(invoice, ("InvoiceTypeCode", "*/TypeCode"))
    is_credit_note = code in CREDIT_NOTE_CODES or local_name(invoice).endswith("CreditNote")
    values["document_type"] = "credit_note" if is_credit_note else "invoice"
    accounts = tuple(element.text.strip() for element in _find_all(invoice, _ACCOUNTS) if element.text)
    return EInvoice(values, accounts, tuple(_texts(line, _LINE_VALUES) for line in _find_all(invoice, _LINES)))


def _texts(parent: Element, paths_by_name: Mapping[str, Sequence[str]]) -> dict[str, str]:
    return {name: text for name, paths in paths_by_name.items() if (text := _first_text(parent, paths))}


def _first_text(parent: Element, paths: Sequence[str]) -> str:
    return next((text for path in paths if (text := parent.findtext(_in_any_namespace(path), "").strip())), "")


def _find_all(parent: Element, paths: Sequence[str]) -> list[Element]:
    return [element for path in paths for element in parent.iterfind(_in_any_namespace(path))]


@cache
def _in_any_namespace(path: str) -> str:
    return re.sub(r"(^|/)(?=\w)", r"\1{*}", path)
