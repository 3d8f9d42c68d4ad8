// Routes a task through a workflow. It travels with the task, so it runs in every action's worker: on GraalJS in a Java
// worker, and on QuickJS in docmill. It comes after ACTIONS, the text of add_failures.js and the user's context script.

// Conditions and context scripts may use these names.
var ArrayList = Java.type("java.util.ArrayList");
var MDC = Java.type("org.slf4j.MDC");
var RuntimeException = Java.type("java.lang.RuntimeException");
var ScriptEngineType = Java.type("com.hpe.caf.worker.document.model.ScriptEngineType");
var System = Java.type("java.lang.System");
var UnsupportedOperationException = Java.type("java.lang.UnsupportedOperationException");
var URL = Java.type("java.net.URL");
var UUID = Java.type("java.util.UUID");

function fieldExists(document, name) {
  return document.getField(name).hasValues();
}

function isFieldValueEqualToValue(value, text) {
  return value.isStringValue() && value.getStringValue() === text;
}

// As in CAF, only the first value counts.
function fieldHasStringValue(document, name, text) {
  const [first] = document.getField(name).getValues();
  return first !== undefined && isFieldValueEqualToValue(first, text);
}

function fieldHasAnyStringValue(document, name, texts) {
  const wanted = Array.from(texts);
  const values = document.getField(name).getValues().stream();
  return values.anyMatch(value => wanted.some(text => isFieldValueEqualToValue(value, text)));
}

function isEmptyMap(json) {
  return !json || /^\s*\{\s*\}\s*$/.test(json);
}

// An expression sees the workflow's arguments and the global names.
function evaluateCustomData(args, expression) {
  return eval(expression);
}

var onProcessTask, onBeforeProcessDocument, onProcessDocument, onAfterProcessDocument, onAfterProcessTask, onError;

// The names in here cannot clash with those of a context script.
void function () {
  const CURRENT = "CAF_WORKFLOW_ACTION";
  const COMPLETED = "CAF_WORKFLOW_ACTIONS_COMPLETED";
  const LOG_KEYS = ["tenantId", "correlationId"];

  const textsOf = (document, name) => Array.from(document.getField(name).getStringValues());
  const isLast = name => name === ACTIONS[ACTIONS.length - 1].name;

  function requiredText(root, name) {
    const [text] = textsOf(root, name);
    if (text === undefined) throw new UnsupportedOperationException(`Document must contain field ${name}.`);
    return text;
  }

  function actionNamed(name) {
    const action = ACTIONS.find(each => each.name === name);
    if (!action) throw new RuntimeException(`The field ${CURRENT} names "${name}", which is no action of this workflow.`);
    return action;
  }

  const argumentsOf = root => JSON.parse(requiredText(root, "CAF_WORKFLOW_SETTINGS"));

  function anyMeetsCondition(action, document, args) {
    if (action.condition(document, args)) return true;
    return document.getSubdocuments().stream().anyMatch(child => anyMeetsCondition(action, child, args));
  }

  function visitTree(document, visit) {
    visit(document);
    document.getSubdocuments().forEach(child => visitTree(child, visit));
  }

  // A worker that is called only for the root is responsible for the whole tree.
  function visitProcessed(event, visit) {
    if (event.application.getInputMessageProcessor().getProcessSubdocumentsSeparately()) visit(event.document);
    else visitTree(event.document, visit);
  }

  // New failures become field values, so that they do not stop the document.
  function moveFailuresToFields(document) {
    const failures = document.getFailures();
    if (!failures.isChanged()) return;
    const identity = each => JSON.stringify([each.getFailureId(), each.getFailureMessage(), each.getFailureStack()]);
    const present = Array.from(failures);
    failures.reset();
    const received = Array.from(failures, identity);
    const added = new ArrayList();
    for (const failure of present) {
      if (!received.includes(identity(failure))) added.add(failure);
    }
    if (typeof addFailures !== "function") (0, eval)(ADD_FAILURES_SOURCE);
    addFailures(document, added);
  }

  function sendTo(action, root, args, failuresFollow) {
    const task = root.getTask();
    const customData = {};
    for (const [key, value] of Object.entries(action.customData)) {
      if (value.expression) customData[key] = evaluateCustomData(args, value.expression);
      else customData[key] = Object.hasOwn(args, value.argument) ? args[value.argument] : null;
    }
    root.getField(CURRENT).add(action.name);
    const response = task.getResponse();
    response.getSuccessQueue().set(action.queueName + prioritySuffix(action, root));
    if (failuresFollow) response.getFailureQueue().set(action.queueName);
    for (const [key, value] of Object.entries(customData)) {
      response.getCustomData().put(key, value === null || value === undefined ? null : String(value));
    }
    for (const { name, script } of action.scripts) {
      const entry = task.getScripts().add();
      entry.setName(name);
      entry.setScriptInline(script, ScriptEngineType.valueOf("GRAAL_JS"));
      entry.install();
    }
  }

  // With message prioritization, each tenant and workflow has a staging queue before the action's own.
  function prioritySuffix(action, root) {
    if (!action.applyMessagePrioritization || String(System.getenv("CAF_WMP_ENABLED")).toLowerCase() !== "true") return "";
    const workflow = textsOf(root, "CAF_WORKFLOW_NAME")[0] ?? root.getCustomData("workflowName");
    const parts = [root.getCustomData("tenantId"), workflow].filter(Boolean);
    return parts.length ? `\u00bb/${parts.join("/")}` : "";
  }

  // With no action left, the worker's own queues apply.
  function route(root) {
    const args = argumentsOf(root);
    const [finished] = textsOf(root, CURRENT);
    if (finished !== undefined) {
      root.getField(COMPLETED).add(finished);
      root.getField(CURRENT).clear();
    }
    const failuresFollow = !(finished && actionNamed(finished).terminateOnFailure);
    const completed = textsOf(root, COMPLETED);
    const isDue = action => !action.condition || anyMeetsCondition(action, root, args);
    const next = ACTIONS.find(action => !completed.includes(action.name) && isDue(action));
    if (next) sendTo(next, root, args, failuresFollow);
  }

  onProcessTask = function ({ task, rootDocument }) {
    const action = requiredText(rootDocument, CURRENT);
    const values = [task.getCustomData("tenantId"), task.getCustomData("correlationId") || UUID.randomUUID().toString()];
    LOG_KEYS.forEach((key, index) => {
      task.getResponse().getCustomData().put(key, values[index]);
      // A batch logs for many tasks at once. By CAF's convention, such an action has "bulk" in its name.
      if (values[index] && !action.includes("bulk")) MDC.put(key, values[index]);
    });
    thisScript.install();
  };

  onBeforeProcessDocument = function (event) {
    const action = actionNamed(requiredText(event.rootDocument, CURRENT));
    if (action.condition) event.cancel = !action.condition(event.document, argumentsOf(event.rootDocument));
  };

  onProcessDocument = function (event) {
    const name = `PROCESSING_${event.application.getName().toUpperCase()}_VERSION`;
    visitProcessed(event, document => document.getField(name).set(event.application.getVersion()));
  };

  onAfterProcessDocument = function (event) {
    const [current] = textsOf(event.rootDocument, CURRENT);
    if (current === undefined || isLast(current) || actionNamed(current).terminateOnFailure) return;
    visitProcessed(event, moveFailuresToFields);
  };

  onAfterProcessTask = function (event) {
    route(event.rootDocument);
    LOG_KEYS.forEach(key => MDC.remove(key));
  };

  // As in CAF, an exception lets the document go on even from an action with terminateOnFailure.
  onError = function (event) {
    const root = event.rootDocument;
    thisScript.install();
    root.getFailures().add("UNHANDLED_ERROR", event.error.getMessage(), event.error);
    const [current] = textsOf(root, CURRENT);
    if (current !== undefined && !isLast(current)) {
      event.handled = true;
      visitTree(root, moveFailuresToFields);
    }
    route(root);
  };
}();
