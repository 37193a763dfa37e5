// Starts the probe, and names what Rust may call.

watchActivity();
watchInput();
watchCauses();
Object.assign(globalThis, {
  tapdeck: {
    look,
    adopt,
    nodeById,
    locate,
    hit,
    arm,
    disarm,
    focusOn,
    beginFill,
    choose,
    nextFrame,
    reportTimes,
    mayBeOwn,
    changeTimes,
    timers,
    tellPage,
    pasteText,
    copySelection,
    untilSelectionIsKnown,
  },
});
