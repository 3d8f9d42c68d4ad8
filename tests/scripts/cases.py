"""Tasks with scripts. The interop tests give each of them to a Java worker too, and compare the replies."""

from tests.wire.caf.messages import orders, task, values


def script(text, name="test.js"):
    return {"name": name, "engine": "GRAAL_JS", "script": text}


def scripted(*scripts, document=None, **payload):
    entries = [script(each, f"{number}.js") if isinstance(each, str) else each for number, each in enumerate(scripts)]
    return task({"document": document or {}, "scripts": entries, **payload}, taskApiVersion=3)


def probing(*expressions, hook="onProcessTask", **options):
    """A task whose script adds each expression's value to SEEN, or `throws`."""
    lines = (f"try {{ seen.push(String({text})); }} catch (error) {{ seen.push('throws'); }}\n" for text in expressions)
    start = "var d = e.rootDocument, t = e.task, r = t.getResponse(), seen = [];"
    end = "seen.forEach(text => d.getField('SEEN').add(text));"
    return scripted(f"function {hook}(e) {{ {start}\n{''.join(lines)}{end} }}", **options)


def tracing(label):
    """A script that adds each event that it gets to EVENTS."""
    hooks = ("ProcessTask", "BeforeProcessDocument", "ProcessDocument", "AfterProcessDocument", "AfterProcessTask")
    note = "e.rootDocument.getField('EVENTS').add('{} {}' + (e.document ? ' ' + e.document.getReference() : ''));"
    return "\n".join(f"function on{hook}(e) {{ {note.format(label, hook)} }}" for hook in (*hooks, "Error"))


FAMILY = {"reference": "root", "subdocuments": [{"reference": "child"}]}
RICH = {
    "reference": "a.pdf",
    "fields": {
        "TEXTS": values("one", "å😀\0"),
        "BYTES": [{"data": "w6k=", "encoding": "base64"}, {"data": "/wA=", "encoding": "base64"}],
        "REF": [{"data": "some/key", "encoding": "storage_ref"}],
    },
    "failures": [{"failureId": "OLD"}],
    "subdocuments": [{"reference": "x"}, {"reference": "y"}],
}

# Each expression, with the value that a Java worker gives.
PROBES = {
    "d.reference": "undefined",
    "d.getReference()": "a.pdf",
    "d === t.getDocument() && d === d.getRootDocument() && d.getField('A') === d.getFields().get('A')": "true",
    "d.getParentDocument()": "null",
    "[d.getCustomData('key'), t.getCustomData('absent') === null]": "value,true",
    "JSON.stringify(d.getField('TEXTS').getStringValues())": '["one","å😀\\u0000"]',
    "[...d.getField('TEXTS').getStringValues()].length + d.getField('TEXTS').getStringValues()[0]": "2one",
    "d.getField('TEXTS').getStringValues().map(text => text.length)": "3,4",
    "d.getField('TEXTS').getStringValues().get(2)": "throws",
    "d.getField('TEXTS').getStringValues().contains('one')": "true",
    "d.getField('BYTES').getStringValues().size()": "1",
    "d.getField('BYTES').getValues().stream().map(value => value.isStringValue()).toList().join()": "true,false",
    "Array.from([...d.getField('BYTES').getValues()][1].getValue())": "-1,0",
    "d.getField('BYTES').getValues().iterator().next().openInputStream().read()": "195",
    "d.getField('REF').getValues().stream().findFirst().get().getReference()": "some/key",
    "d.getField('REF').getValues().stream().findFirst().get().isStringValue()": "throws",
    "d.getField('NONE').getStringValues().stream().findFirst().orElse('empty')": "empty",
    "d.getField('NONE').getStringValues().stream().findFirst().orElseThrow(() => new Error())": "throws",
    "d.getField('TEXTS').getStringValues().stream().filter(text => text !== 'one').count()": "1",
    "d.getField('TEXTS').getStringValues().stream().collect(java.util.stream.Collectors.toList()).size()": "2",
    "Java.from(d.getField('TEXTS').getStringValues()).length": "2",
    "d.getField('A').set(null)": "throws",
    "d.getField('A').set(true)": "throws",
    "d.getFailures().stream().map(f => [f.getFailureId(), f.getFailureMessage()].join()).toList()[0]": "OLD,",
    "[d.getFailures().isChanged(), d.getFailures().size(), d.hasSubdocuments()]": "false,1,true",
    "d.getSubdocuments().get(1).getParentDocument() === d": "true",
    "d.getSubdocuments().get(2)": "throws",
    "[r.getSuccessQueue().getName(), r.getFailureQueue().getName()]": "w-out,w-failed",
    "(r.getFailureQueue().disable(), r.getFailureQueue().isEnabled())": "false",
    "r.getFailureQueue().getName()": "throws",
    "(r.getFailureQueue().reset(), r.getFailureQueue().getName())": "w-failed",
    "[r.getCustomData().put('k', '1'), r.getCustomData().put('k', '2'), r.getCustomData().remove('k')]": ",1,2",
    "[e.application.getName(), d.getApplication().getVersion()]": "w,1.0",
    "e.application.getInputMessageProcessor().getProcessSubdocumentsSeparately()": "true",
    "[thisScript.getName(), thisScript.getIndex()]": "0.js,0",
    "[thisScript.isLoaded(), thisScript.isInstalled()]": "true,false",
    "thisScript === t.getScripts().get(0)": "true",
    "thisScript.setName('other')": "throws",
    "Java.type('java.util.UUID').randomUUID().toString().length": "36",
    "java.lang.System.getenv('NO_SUCH_VARIABLE')": "null",
    "Java.type('no.such.Class')": "throws",
    "new (Java.type('java.lang.RuntimeException'))('why').getMessage()": "why",
}

TASKS = {
    "object model": probing(*PROBES, document=RICH, customData={"key": "value"}),
    "event order": scripted(tracing("a"), None, tracing("b"), document=FAMILY),
    "changes": scripted(
        """function onAfterProcessTask(e) {
          var d = e.rootDocument, children = d.getSubdocuments();
          d.setReference('new'); d.getField('TEXTS').clear(); d.getField('BYTES').set([1, -1]);
          d.getField('REF').addReference('other'); d.getField('UNDONE').add('1'); d.getField('UNDONE').reset();
          d.getFailures().clear(); d.getFailures().add('NEW', null); d.addFailure(null, 'no id');
          children.get(1).getField('A').add('\\u0000\\ud83d\\ude00'); children.get(0).delete();
          children.add('z').getField('B').set('b');
          e.task.getResponse().getCustomData().putAll({a: '1', b: null});
          e.task.getResponse().getFailureQueue().set('other');
        }""",
        document=RICH,
    ),
    "cancel": scripted(
        "function onBeforeProcessDocument(e) { e.cancel = e.document === e.rootDocument; }",
        tracing("b"),
        document=orders("add:DONE:1", reference="root", subdocuments=[orders("add:DONE:1", reference="child")]),
    ),
    "separate scopes": scripted(
        "var shared = 1; undeclared = 2; thisScriptObject = 'function f() { return 7; }';",
        "const onAfterProcessTask = e => e.rootDocument.getField('CONST').set('called');"
        "var onProcessTask = e => { eval(e.task.getScripts().get(0).getObject());"
        " e.rootDocument.getField('SEEN').set([typeof shared, typeof undeclared, f()].join()); }",
    ),
    "install and load": scripted(
        """var engine = Java.type('com.hpe.caf.worker.document.model.ScriptEngineType').GRAAL_JS;
        function onProcessTask(e) {
          var scripts = e.task.getScripts(), temporary = scripts.add(), next = scripts.add(0), remote = scripts.add();
          temporary.setScriptInline("function onProcessTask(e) { e.rootDocument.getField('LATE').set('1'); }", engine);
          temporary.load();
          next.setName('next.js'); next.setScriptByReference('some/key', engine); next.install();
          remote.setScriptByUrl(new java.net.URL('file:/scripts/a.js'), engine); remote.install();
          scripts.add().install();
          thisScript.install();
        }"""
    ),
    "handled error": scripted(
        tracing("a"),
        "function onError(e) { e.rootDocument.getField('WHY').set(e.error.getMessage()); e.handled = true; }",
        "function onProcessDocument(e) { e.document.getField('KEPT').set('1'); throw new Error('boom'); }",
    ),
    "java exception": scripted(
        "function onError(e) { e.rootDocument.getField('WHY').set(e.error.getMessage()); e.handled = true; }"
        "function onProcessTask(e) { throw new (Java.type('java.lang.RuntimeException'))('bare'); }"
    ),
    "worker's exception": scripted(
        "function onError(e) { thisScript.install(); e.task.getResponse().getFailureQueue().set('other'); }",
        tracing("b"),
        document=orders("add:KEPT:1", "boom"),
    ),
    "error in onError": scripted(tracing("a"), "function onError(e) { throw 'second'; }", document=orders("boom")),
    "syntax error": scripted(tracing("a"), "function (", tracing("c")),
    "no source": scripted(tracing("a"), {"name": "empty.js"}),
    "disabled queue": scripted("function onProcessTask(e) { e.task.getResponse().getSuccessQueue().set(null); }"),
}
INVALID = {
    "no engine": scripted({"name": "a.js", "script": "1"}),
    "other engine": scripted({"name": "a.js", "engine": "NASHORN", "script": "1"}),
    "malformed url": scripted({"name": "a.js", "engine": "GRAAL_JS", "url": "no url"}),
}
