"""Reads live Python: functions, classes and the objects that their names reach.

entry             compiles what is handed to `script`
live              the resolver, which finds a name's object and decides what kind it is
live_functions    functions, with `source_code` and `wrappers`
live_classes      classes, with `class_checks`
live_annotations  the types that evaluated annotations name
constants         numbers, strings, arrays and containers
live_objects      any other object
"""
