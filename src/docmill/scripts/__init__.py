"""Runs the JavaScript that travels with CAF tasks. docs/how-to/caf-workflows.md says what scripts can use.

middleware.py     raises a task's events, in CAF's order
task_scripts.py   the task's list of scripts, and the calls that scripts make on it
document_calls.py the calls that scripts make on documents, the response and the data store
model/*.js        the objects that a script sees, which make those calls
engine.py         QuickJS, with one fresh scope for each script of each task
bytecode.py       compiles each script once
process.py        the same engine in a process of its own, for workers that do not run in one
"""
