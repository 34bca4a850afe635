## The ways to the preview.

take-back = Take back…
take-back-since = Take back everything from here on…
take-back-to-before = Go back to before this…
take-back-ticked = Take back the ticked files…
choose-file = Choose { $path }
redo = Redo…
marked-undone = Undone
marked-partly-undone = Partly undone
since-summary = Take back everything since a moment
since-time = Since when
since-workspace = In which workspace
preview = Preview

## The preview.

undo-question = Take this back?
redo-question = Redo this?
target-stretch = The stretch that began { $time } ({ $who })
target-task = The task “{ $title }”
target-call = The call of { $time }
target-since = Everything by anyone since { $time }
target-files = { $target }, { $count ->
    [one] one chosen file
   *[other] { $count } chosen files
}
undo-preview = Nothing has changed yet. These are the lines that will.
undo-confirm = { $count ->
    [one] Take back 1 file
   *[other] Take back { $count } files
}
redo-confirm = { $count ->
    [one] Redo 1 file
   *[other] Redo { $count } files
}
file-prospect = { $status ->
    [added] Will come back
    [deleted] Will be deleted
    [moved] Will move
   *[modified] Will change
}
undo-left-out = Left out, and staying as they are ({ $count }): { $paths }
undo-includes-commands = This includes all that changed while a command ran. If you edited a file during that time, say beside a dev server, your edit is among it.
caution-commands-left = What commands changed is left as it is: { $paths }
caution-commands-unwatched = Commands ran too, and what they did is not taken back.
caution-nothing-recorded = No change is on record for { $paths }.
caution-command-running = A command is still running, or was cut off. What it changes from now on is not taken back.
caution-commands-overlapped = Two commands ran at once, so some of these changes may be the other one’s.
caution-command-began-earlier = A command was already running at that moment. Your own edits while it ran count as its changes, and a file that it had changed earlier goes back further.
caution-not-saved = These changed too, but were not saved, so they stay as they are: { $paths }
caution-displaced = What is now in the place of these was moved there from somewhere that is not saved. It will be gone, and only a redo brings it back: { $paths }
caution-clock-was-wrong = The computer’s clock was wrong around some changes. They may be older than that moment, so they stay; you can take them back from their own pages: { $paths }
caution-moved-across-border = These were moved into or out of this workspace, so they stay. You can take that back in a workspace that holds both places: { $paths }
caution-quarantined = Damaged tasks that were moved to quarantine ({ $tasks }) may have changed files after that moment. Their changes stay. { $paths }
caution-command-interrupted = onputer stopped while a command ran, so all that changed until it started again counts as that command’s, your own edits too.
caution-splits-links = Other hard links to these keep their present content: { $paths }
caution-loses-attachments = A redo would bring these back without their largest extended attributes or streams: { $paths }

## When there is nothing to do, or it cannot be done.

undo-nothing = Nothing would change
idle-as-before = The files are as they were already.
idle-nothing-undone = Nothing of this is undone, so there is nothing to redo.
idle-only-commands = Only changes of commands are left.
idle-already-undone = This has been undone already.
idle-nothing-recorded = No change to a file is on record for this, or all were left out.
undo-none-ticked = No file was ticked. Go back, and tick at least one.
undo-conflicts = Later edits are in the way
conflict-explanation = { $count ->
    [one] One file was
   *[other] { $count } files were
} changed again in the same places, by you or by later work. Nothing has been changed.
conflict-lines = Changed since at line { $lines }
conflict-cause = { $cause ->
    [deleted] Deleted since
    [moved] Moved again since
    [occupied] Something else is in its place now
    [not_saved] Now above 64 MiB, or no ordinary file
   *[changed] Changed in a way that cannot be merged
}
conflict-advice = Open a file’s name to see its history, and take the later change back first. If that edit was your own, mend these lines in your editor. Or go on without these files.
conflict-leave-out = Preview without these files
undo-impossible = This cannot be taken back
undo-no-workspace = { $path } is no longer a workspace. Add it again to take this back.
undo-is-off = This cannot be taken back: "undo" is false in the config, so the earlier contents are not kept.
undo-not-saved = This cannot be taken back, since the earlier contents were not kept, or are damaged. Each call still shows what it changed.
undo-edits-only = Preview without the commands’ changes
undo-folder-away = The folder cannot be reached, so nothing was changed. Connect its drive, or make the folder again ({ $detail }).
undo-file-locked = A file cannot be written, so nothing was changed. Close the program that has it open, or check its permissions ({ $detail }).
undo-broke-off = The undo broke off, and may have changed some files. Check them before you try again ({ $detail }).
undo-failed = The undo failed, and nothing was changed ({ $detail }).

## Afterwards.

undone = { $count ->
    [one] 1 file was
   *[other] { $count } files were
} taken back. You can redo this.
redone = { $count ->
    [one] 1 file was
   *[other] { $count } files were
} redone.
undone-with-losses = { $done } Some owners or permissions could not be kept: { $detail }
undo-was-idle = There was nothing left to do, so no file was changed.
undo-plan-changed = Something changed after your preview, so nothing was done. This is a new preview.
