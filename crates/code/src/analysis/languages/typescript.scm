(function_signature name: (_) @name) @function
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @enum
(internal_module name: (identifier) @name) @module
(internal_module name: (nested_identifier) @name) @module
(module name: (_) @name) @module
(ambient_declaration "global" @name) @module
; A declaration that the grammar gives up on still has its name.
(ERROR "const" . (identifier) @name @variable)
(method_signature name: (property_identifier) @name) @method
(abstract_method_signature name: (property_identifier) @name) @method
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @method

(import_require_clause source: (string (string_fragment) @import))
(generic_type name: (type_identifier) @_ (type_arguments (literal_type (string (string_fragment) @import))) (#eq? @_ "$mport"))

(type_identifier) @reference
