"""The extractor, called directly, with the store that it uses."""

from docmill.core.document import Document
from docmill.core.worker_settings import parse
from docmill.settings.extractor import ExtractorSettings
from docmill.stores.factory import open_store
from docmill.text_extractor.worker import TextExtractor
from tests.support.files import text_pdf


def pdf(phrase, pages=1):
    return text_pdf(*[f"{phrase}\nThe payment for this order is due within thirty days of the date above."] * pages)


class ExtractorDriver:
    """Calls a TextExtractor without a runtime, and gives the test its own client for the same store."""

    def __init__(self, **settings):
        self.worker = TextExtractor()
        self.worker.settings = parse(ExtractorSettings, settings)
        self.store = open_store(self.worker.settings)
        self.bucket = "boost.app.t1"

    def __enter__(self):
        self.worker.start()
        return self

    def __exit__(self, *_):
        self.worker.close()

    def use_bucket(self, bucket):
        self.bucket = bucket
        self.store.make_bucket(bucket)

    def put(self, key, data, **options):
        self.store.put(self.bucket, key, data, **options)

    def text(self, key):
        return self.store.get(self.bucket, key).decode()

    def written(self, key):
        """Return when an object was written, to the millisecond."""
        return next(info.modified for info in self.store.scan(self.bucket, key[:-1]) if info.key == key)

    def extract(self, key, data=None, *, custom_data=None, **fields):
        """Return the output fields, or the failure's `code` and `message`."""
        if data is not None:
            self.put(key, data)
        fields = {"BUCKET": self.bucket, "KEY": key, **fields}
        document = Document({"fields": {name: [{"data": value}] for name, value in fields.items()}}, custom_data or {})
        self.worker.process_document(document)
        if document.failures:
            return {"code": document.failures[0].id, "message": document.failures[0].message}
        return {field.name: ",".join(field.values) for field in document.fields if field.name not in fields}
