(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @class
(type_alias_statement left: (type (identifier) @name)) @type
(assignment left: (identifier) @name) @variable

[(import_statement) (import_from_statement)] @import
(identifier) @reference
