## The ways to the preview.

take-back = Take back…
take-back-since = Take back everything from here on…
take-back-to-before = Go back to before this…
take-back-ticked = Take back the ticked files…
choose-file = Choose { $path }
redo = Redo…
marked-uncertain = Uncertain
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
    [one] one chosen file or folder
   *[other] { $count } chosen files or folders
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
undo-includes-commands = This includes what commands changed.
undo-also-ticked = Preview with the ticked files too
undo-also-all = Preview with all of them
caution-last-copy = A command destroyed { $lost }, which was not saved. This deletes { $paths }, which may be its only copy.
caution-git-is-outside = Git’s data changed while a command ran, and lies outside this workspace, so only the files go back. What was taken from a stash or put into a commit is then in neither place, or in both.
caution-dropped-ref-stays = A stash entry, branch or tag was dropped, and will not come back. What was taken from it into these files will then be in neither place, unless you redo this: { $paths }
caution-typed-into-command = What typing changes is on record for the command that it went to. Take that command back instead.
caution-discards = There is no room to keep these, so you will not be able to redo this: { $paths }
caution-lost = These were not saved, and cannot come back: { $paths }
caution-uncertain = These changed while a command ran, but you or another program may have changed them. They stay unless you tick them: { $paths }
caution-leaves-deleted = { $gone } was deleted while a command ran, and stays deleted unless you tick it. This deletes { $paths }, which may be its only copy.
caution-changed-back = These are as the command found them, and stay. If it wiped out an edit that you made while it ran, tick that file: { $paths }
caution-may-be-older = A command that was already running at that moment changed these, and taking them back could go further than that moment. They stay unless you tick them: { $paths }
caution-open-databases = A program has these databases open, so they stay as they are. Close it, and take this back again: { $paths }
caution-conflicts-left = These were changed again, and stay as they are: { $paths }
caution-copies = Their earlier versions will be put beside them: { $paths }
caution-rebuilt-folders = These are not saved, since a tool makes them. Install or build again to get them back: { $paths }
caution-commands-left = What commands changed is left as it is: { $paths }
caution-commands-unwatched = Commands ran too, and what they did is not taken back.
caution-nothing-recorded = No change is on record for { $paths }.
caution-command-running = A command is still running, or was cut off. What it changes from now on is not taken back.
caution-not-saved = These changed too, but were not saved, so they stay as they are: { $paths }
caution-displaced = What is now in the place of these was moved there from somewhere that is not saved. It will be gone, and only a redo brings it back: { $paths }
caution-clock-was-wrong = The computer’s clock was wrong around some changes. They may be older than that moment, so they stay; you can take them back from their own pages: { $paths }
caution-moved-across-border = These were moved into or out of this workspace, so they stay. You can take that back in a workspace that holds both places: { $paths }
caution-quarantined = Damaged tasks that were moved to quarantine ({ $tasks }) may have changed files after that moment. Their changes stay. { $paths }
caution-splits-links = Other hard links to these keep their present content: { $paths }
caution-loses-attachments = A redo would bring these back without their largest extended attributes or streams: { $paths }

## When there is nothing to do, or it cannot be done.

undo-nothing = Nothing would change
idle-as-before = The files are as they were already.
idle-nothing-undone = Nothing of this is undone, so there is nothing to redo.
idle-only-commands = Only changes of commands are left.
idle-only-staying = All that is left is what stays, as said above.
idle-already-undone = This has been undone already.
idle-nothing-recorded = No change to a file is on record for this, or all were left out.
undo-none-ticked = No file was ticked. Go back, and tick at least one.
undo-conflicts = Later edits are in the way
undo-git-conflicts = Git cannot be put back
conflict-explanation = { $kind ->
    [git] Git goes back whole or not at all, and here it cannot go back whole.
    [busy_git] Git is not touched while it may be at work.
    [files_and_git] Files were changed again, by you or by later work, and Git cannot go back whole.
   *[files] { $count ->
        [one] One file was
       *[other] { $count } files were
    } changed again in the same places, by you or by later work.
} Nothing has been changed.
conflict-uncertain = Uncertain changes were left out, and may be what is in the way. If they are not yours, tick them.
conflict-lock-file = { $path } is there, so Git is at work or was cut off
conflict-earlier-commits = Before these changes: { $commits }
conflict-lines = Changed since at line { $lines }
conflict-cause = { $cause ->
    [deleted] Deleted since
    [moved] Moved again since
    [occupied] Something else is in its place now
    [not_saved] Now no ordinary file, or above 128 GiB
    [git_has_moved_on] Git has moved on, and would be left in a state that it never had
    [pushed] A commit that would be dropped has been pushed
    [pruned] Git has since pruned the commits or staged files that would come back
   *[changed] Changed in a way that cannot be merged
}
conflict-advice = { $kind ->
    [git] You can take back the files alone and leave Git as it is, take the later changes back first, or use Git itself.
    [busy_git] Wait, and load this page again. If no Git is running, delete that file first.
    [files_and_git] You can go on without these: the other files go back, and Git stays as it is. Or take the later changes back first.
   *[files] You can keep these files as they are and get their earlier versions beside them, or go on without them. Or open a file’s name to see its history, and take the later change back first.
}
conflict-copy = Preview with the earlier versions as copies
conflict-leave-out = Preview without these files
undo-impossible = This cannot be taken back
undo-no-workspace = { $path } is no longer a workspace. Add it again to take this back.
undo-is-off = This cannot be taken back: "undo" is false in the config, so the earlier contents are not kept.
undo-not-saved = This cannot be taken back, since the earlier contents were not kept, or are damaged. Each call still shows what it changed.
undo-edits-only = Preview without the commands’ changes
undo-folder-away = The folder cannot be reached, so nothing was changed. Connect its drive, or make the folder again.
undo-file-locked = A file cannot be written, so nothing was changed. Close the program that has it open, or check its permissions.
undo-broke-off = The undo broke off, and may have changed some files. Check them before you try again.
undo-failed = The undo failed, and nothing was changed.

## Afterwards.

undone = { $count ->
    [one] 1 file was
   *[other] { $count } files were
} taken back. You can redo this.
redone = { $count ->
    [one] 1 file was
   *[other] { $count } files were
} redone.
undone-with-losses = { $done } Some owners or permissions could not be kept.
undo-was-idle = There was nothing left to do, so no file was changed.
undo-plan-changed = Something changed after your preview, so nothing was done. This is a new preview.

## What undo does not cover. A chat is told the English of `gap`.

gap = { $reason ->
    [scan_failed] undo cannot save anything in this workspace, since scanning it has failed
    [no_room] undo has no room to copy { $files }; more disk space or a higher snapshotMaxBytes would give it some
    [not_copied_yet] undo has not saved { $files } yet, and is copying them
    [cloud_placeholder] undo cannot save { $files }, which a cloud keeps only online
    [unreadable] undo cannot save { $files }, which may not be read
    [in_use] undo cannot save { $files }, which another program is using
   *[being_copied] undo is still copying { $files }; until it is done, it can take back their deletion, but not an overwrite
}
gap-files = { $count ->
    [one] 1 file
   *[other] { $count } files
} ({ $size }: { $places })
gap-files-without-size = { $count ->
    [one] 1 file
   *[other] { $count } files
} ({ $places })
gap-line = At present, { $gap }.
gaps-title = Not everything in { $name } can be taken back
gaps-asking-again = Guarded commands here wait until you accept this.
gaps-accept = Accept, and let commands run
gaps-accepted = You have accepted this, so guarded commands run here.
gaps-ask-again = Make commands wait again
deleted-files-kept = Deleted files take { $size } for as long as they can be brought back. To free that room for good, delete the folder { $folder }.
