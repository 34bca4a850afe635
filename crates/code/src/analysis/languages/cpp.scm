(function_definition declarator: [(reference_declarator) (operator_cast) (qualified_identifier)] @name) @function
(class_specifier name: (_) @name body: (_)) @class
(namespace_definition name: (_) @name) @module
(alias_declaration name: (_) @name) @type
(concept_definition name: (_) @name) @type
(declaration declarator: (reference_declarator (function_declarator)) @name) @prototype
(field_declaration declarator: (function_declarator declarator: [(field_identifier) (operator_name)] @name)) @prototype
(field_declaration declarator: [(pointer_declarator (function_declarator)) (reference_declarator (function_declarator))] @name) @prototype

(namespace_identifier) @reference
