"""Turns a region's graph into the loop-nest form, for one signature.

| Module | Does |
| --- | --- |
| `program` | the whole kernel: arguments, nodes, results |
| `nodes`, `dispatch`, `decomposing` | go through the nodes, by rule or by decomposition |
| `looping`, `callouts` | a decomposition's loops over elements, and its calls of numpy kernels |
| `flow`, `phis` | branches and loops, and the variables where their paths meet |
| `induction` | moves the checks of a counted loop, and its saving of old values, in front of it |
| `recursion` | a function that calls itself, as a loop with a stack |
| `context`, `storage`, `values` | what a rule works with; which tensors take memory |
| `frame`, `journal` | checks, references, and the undoing of writes |
| `heap`, `lists`, `tables` | arrays, lists and dicts at run time |
| `arrays`, `boxing` | Python's objects, read and made |
"""
