(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(trait_item name: (_) @name) @trait
(type_item name: (_) @name) @type
(associated_type name: (_) @name) @type
(const_item name: (_) @name) @variable
(static_item name: (_) @name) @variable
(mod_item name: (_) @name) @module
(macro_definition name: (_) @name) @macro
(impl_item type: (_) @name) @scope
((macro_invocation macro: (_) @_ (token_tree) @items)
  (#not-match? @_ "quote")
  (#match? @items "^\\{(?s:.*)\\b(fn|struct|enum|trait|mod|use|static) "))

(use_declaration argument: (_) @import)
(mod_item !body) @import
(scoped_identifier path: [(crate) (super)]) @import
[(identifier) (type_identifier) (field_identifier) (shorthand_field_identifier)] @reference
