// Records failures in the FAILURES and WARNINGS fields. An action's own script can get this function too, by evaluating
// the workflow script's `getObject()`, so it uses nothing from routing.js.
function addFailures(document, failures, componentOf, action) {
  const WARNING_SUFFIX = "-WARNING";
  const MAX_ID_LENGTH = 32;
  const firstText = name => Array.from(document.getRootDocument().getField(name).getStringValues())[0];
  const application = document.getApplication();
  const extraMembers = JSON.parse(firstText("CAF_WORKFLOW_EXTRA_FAILURE_SUBFIELDS") ?? "{}");

  failures.stream().forEach(failure => {
    const id = failure.getFailureId();
    const hasSuffix = id !== null && id.endsWith(WARNING_SUFFIX);
    const record = {
      ID: id && (hasSuffix ? id.slice(0, -WARNING_SUFFIX.length) : id).slice(0, MAX_ID_LENGTH),
      WORKFLOW_ACTION: action === undefined ? firstText("CAF_WORKFLOW_ACTION") ?? "UNKNOWN" : action,
      COMPONENT: componentOf ? componentOf(failure) : `${application.getName()} ${application.getVersion()}`,
      WORKFLOW_NAME: firstText("CAF_WORKFLOW_NAME"),
      MESSAGE: failure.getFailureMessage(),
      DATE: new Date().toISOString(),
      CORRELATION_ID: document.getCustomData("correlationId") || undefined,
    };
    if (hasSuffix || (typeof isWarning === "function" && isWarning(failure))) {
      document.getField("WARNINGS").add(JSON.stringify(record));
    } else {
      const stack = failure.getFailureStack() || undefined;
      document.getField("FAILURES").add(JSON.stringify({ ...record, STACK: stack, ...extraMembers }));
    }
  });
}
