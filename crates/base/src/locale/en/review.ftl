## Changes to what is not plain text.

changed-files = Changed files
files-count = { $count } files
download = Download
version-before = Before
version-after = After
version-not-kept = This version of the file was not kept, or is private.
picture-alternative = A picture. If it does not appear, the file may be damaged.
picture-unreadable = This picture is damaged, or too large to show.
picture-none = Not a picture
sheet = Sheet
sheet-newly-hidden = Rows or columns hidden: { $count }
cell = Cell
cell-row = Row { $row }
cell-was-at = was { $place }
document-losses = Lost in this change
note-nothing-lost = The text is the same, and no formula, picture, comment or table is missing. Formatting, or something else that is not compared here, differs.
sheet-status = { $status ->
    [added] New
    [deleted] Deleted
    [hidden] Now hidden
   *[unhidden] No longer hidden
}
cell-change = { $kind ->
    [result] recalculated
    [comment] comment
    [added_row] added
   *[deleted_row] deleted
}
document-loss = { $feature ->
    [sheet] Sheets deleted: { $count }
    [slide] Slides deleted: { $count }
    [formula_to_value] Formulas replaced by fixed values: { $count }
    [formula] Formulas deleted: { $count }
    [macros] Its macros were deleted
    [picture] Pictures deleted: { $count }
    [original_picture] Pictures replaced: { $count }
    [chart] Charts deleted: { $count }
    [pivot_table] Pivot tables deleted: { $count }
    [comment] Comments deleted: { $count }
    [table] Tables deleted: { $count }
    [shape] Shapes or text boxes deleted: { $count }
    [embedded_object] Embedded objects deleted: { $count }
    [equation] Equations deleted: { $count }
    [footnote] Footnotes or endnotes deleted: { $count }
    [header_or_footer] Headers or footers deleted: { $count }
    [field] Fields deleted or turned into text: { $count }
    [link] Links deleted: { $count }
    [tracked_change] Tracked changes that are no longer marked: { $count }
    [validation] Drop-down lists or input rules deleted: { $count }
    [conditional_format] Conditional formats deleted: { $count }
    [defined_name] Named ranges or print areas deleted: { $count }
    [filter] Filters deleted: { $count }
    [merge] Merged cells split or deleted: { $count }
    [protection] Protections removed: { $count }
   *[formula_result] Formulas whose results are missing until the workbook is recalculated: { $count }
}
note-unread-document = { $code ->
    [password_protected] This document is encrypted, so its text cannot be shown.
    [damaged_file] This document is damaged, so its text cannot be shown.
    [no_text] This PDF has no text to compare. It may be a scan.
    [unsupported_format] Documents in this format cannot be compared.
    [out_of_time] There was no time to read this document.
    [io_error] This document could not be read.
   *[too_costly] This document is too large to compare.
}

## Calls, and why they failed.

task = Task
take-back-found = Take back only these…
in-folder = in { $folder }
command-warnings = onputer warned the chat about this command: it may have garbled some files, or not all that it changed can be taken back. Check the changes.
chat-asked-for = The request in full
refusal-original = Details
call-error = { $cause ->
    [unanswered] This needed your approval and had none yet, so it did not run then.
    [not_permitted] This connection’s access, or the settings, do not allow this.
    [private] The chat asked for a private file, and was refused.
    [outside] The path may lead out of the workspace, so it was refused.
    [folder_away] The workspace could not be opened. Check that its drive is connected.
    [not_found] The file or folder that the chat named was not there.
    [exists] Something of that name was there already, and was not overwritten.
    [locked] The file was open in another program, or is read-only. Close it, and tell the chat to try again.
    [stale] The chat had not read the file as it then was, so nothing was written.
    [no_match] The place to change could not be found for certain, so nothing was written.
    [unsafe_edit] The edit would have damaged the file, so nothing was written.
    [unreadable] The file is damaged, has a password, or is in a format that could not be used this way.
    [too_large] This was too large, or took too long.
    [undo_conflict] This undo could have lost other work, so nothing was taken back.
    [not_started] The command could not be started.
    [disk] The computer refused a read or a write. Check that the disk has room.
    [broke_off] This broke off, and may have changed some files. Check them.
    [bad_request] The chat’s request was faulty, so nothing was done.
   *[unlisted] This did not work, and the chat was told why.
}
refusal-explanation = { $cause ->
    [token] A request had a wrong or expired token, or none. If your chat no longer works, connect it again.
    [sign_in] A chat’s sign-in did not go through. Start connecting it again.
    [console] A sign-in to this console had a wrong token, or a link that was used up. Your chats are not affected.
    [foreign] A request came from a site, or through an address, that is not allowed.
    [address] A request went to a wrong address. Check the address that your chat has.
    [too_much] A request was too large or too slow, or too many came at once.
    [own_fault] onputer could not read or write its own files.
   *[malformed] A request was not in a form that onputer understands.
}
