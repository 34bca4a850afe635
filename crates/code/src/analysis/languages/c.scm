; A parser that has lost its way takes `else if (x) {` for a function.
((function_definition declarator: [(function_declarator) (pointer_declarator)] @name) @function
  (#not-match? @name "^(if|for|while|switch)\\b"))
(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @struct
(enum_specifier name: (_) @name body: (_)) @enum
(type_definition declarator: (_) @name) @type
(preproc_def name: (_) @name) @macro
(preproc_function_def name: (_) @name) @macro
(declaration declarator: (function_declarator declarator: (parenthesized_declarator) @name)) @variable
(declaration declarator: [
  (function_declarator)
  (pointer_declarator declarator: [(function_declarator) (pointer_declarator declarator: (function_declarator))])
] @name) @prototype
(declaration declarator: [(identifier) (init_declarator) (pointer_declarator) (array_declarator)] @name) @variable

(preproc_include path: (_) @import)
(preproc_arg) @words
[(identifier) (type_identifier) (field_identifier)] @reference
