//! The type `CliBackendPlugin`, as OpenClaw 2026.9.6 declares it.
//!
//! A test holds these tables to the host's own type declarations.

use super::shape::Shape::{
    self, Any, Boolean, Closed, Function, List, Name, Number, OneOf, Table, Text, True,
};
use super::shape::{optional, required};

pub(super) const BACKEND: Shape = Closed(&[
    required("id", Name),
    required("config", CONFIG),
    optional("modelProvider", Text),
    // `Declaration` has its own reader.
    optional("runtimeArtifact", Any),
    optional("liveTest", LIVE_TEST),
    optional("contextEngineHostCapabilities", List(&CAPABILITY)),
    optional("subscriptionAuthDispatch", Boolean),
    optional("defaultAuthProfileId", Text),
    optional("authEpochMode", OneOf(&["combined", "profile-only"])),
    optional("autoSelectAuthProfile", Boolean),
    optional("bundleMcp", Boolean),
    optional(
        "bundleMcpMode",
        OneOf(&["claude-config-file", "codex-config-overrides", "gemini-system-settings"]),
    ),
    optional("nativeToolMode", OneOf(&["none", "always-on", "selectable"])),
    optional("toolAvailabilityEnforcement", OneOf(&["execution-args", "prepare-execution"])),
    optional("isolatesInstructionsWithExactTools", True),
    optional("sideQuestionToolMode", OneOf(&["disabled"])),
    optional("ownsNativeCompaction", Boolean),
    optional("manualCompaction", MANUAL_COMPACTION),
    optional("textTransforms", TEXT_TRANSFORMS),
    optional("normalizeConfig", Function),
    optional("transformSystemPrompt", Function),
    optional("prepareExecution", Function),
    optional("resolveExecutionArgs", Function),
    optional("resolveModelId", Function),
    optional("projectNativeToolAuthority", Function),
    optional("parseJsonlEvent", Function),
    optional("parseJsonlLifecycleEvent", Function),
]);

const CONFIG: Shape = Closed(&[
    required("command", Name),
    optional("args", STRINGS),
    optional("resumeArgs", STRINGS),
    optional("output", OUTPUT),
    optional("resumeOutput", OUTPUT),
    optional("jsonlDialect", OneOf(&["claude-stream-json", "gemini-stream-json"])),
    optional("liveSession", OneOf(&["claude-stdio"])),
    optional("input", INPUT),
    optional("maxPromptArgChars", Number),
    optional("env", Table(&Text)),
    optional("clearEnv", STRINGS),
    optional("modelArg", Text),
    optional("modelAliases", Table(&Text)),
    optional("sessionArgs", STRINGS),
    optional("forkArg", Text),
    optional("resumeAtArg", Text),
    optional("sessionMode", OneOf(&["always", "existing", "none"])),
    optional("sessionIdFields", STRINGS),
    optional("systemPromptArg", Text),
    optional("systemPromptFileArg", Text),
    optional("systemPromptFileConfigArg", Text),
    optional("systemPromptFileConfigKey", Text),
    optional("systemPromptMode", OneOf(&["append", "replace"])),
    optional("systemPromptWhen", OneOf(&["first", "always", "never"])),
    optional("imageArg", Text),
    optional("imageMode", OneOf(&["repeat", "list"])),
    optional("imagePathScope", OneOf(&["temp", "workspace"])),
    optional("serialize", Boolean),
    optional("reseedFromRawTranscriptWhenUncompacted", Boolean),
    optional("freshSessionRecovery", OneOf(&["replace-binding", "invalidated-only"])),
    optional("reliability", Closed(&[optional("watchdog", WATCHDOGS)])),
]);

const STRINGS: Shape = List(&Text);
const INPUT: Shape = OneOf(&["arg", "stdin"]);
const OUTPUT: Shape = OneOf(&["json", "jsonl", "text"]);

const WATCHDOGS: Shape = Closed(&[optional("fresh", WATCHDOG), optional("resume", WATCHDOG)]);
const WATCHDOG: Shape =
    Closed(&[optional("noOutputTimeoutRatio", Number), optional("minMs", Number), optional("maxMs", Number)]);

const MANUAL_COMPACTION: Shape = Closed(&[
    required("buildPrompt", Function),
    required("input", INPUT),
    required("validateOutput", Function),
]);

const TEXT_TRANSFORMS: Shape = Closed(&[optional("input", REPLACEMENTS), optional("output", REPLACEMENTS)]);
/// `from` may be a regular expression, which has no form in JSON.
const REPLACEMENTS: Shape = List(&Closed(&[required("from", Any), required("to", Text)]));

const LIVE_TEST: Shape = Closed(&[
    optional("defaultModelRef", Text),
    optional("defaultImageProbe", Boolean),
    optional("defaultMcpProbe", Boolean),
    optional("docker", Closed(&[optional("npmPackage", Text), optional("binaryName", Text)])),
]);

const CAPABILITY: Shape = OneOf(&[
    "bootstrap",
    "assemble-before-prompt",
    "after-turn",
    "maintain",
    "compact",
    "runtime-llm-complete",
    "thread-bootstrap-projection",
]);
