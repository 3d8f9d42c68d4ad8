from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_cycle():
    """import-linter compares siblings. This also finds a cycle through a package's own `__init__.py`."""
    graph = grimp.build_graph("docmill", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert any(imports.values())
    TopologicalSorter(imports).prepare()  # Raises CycleError, which names the modules.
