//! The table of rules. It feeds `treeseal explain`, the docs, SARIF and each finding's default help.

use std::fmt;

use serde::Serialize;

/// What a rule refuses, why, and what to do about it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rule {
    /// The stable name that reports use.
    pub code: &'static str,
    /// When the rule refuses.
    pub summary: &'static str,
    /// What could go wrong without it.
    pub reason: &'static str,
    /// The way forward.
    pub remedy: &'static str,
}

macro_rules! rules {
    ($($variant:ident $code:literal { summary: $summary:literal, reason: $reason:literal, remedy: $remedy:literal $(,)? })*) => {
        /// The rule behind a finding. Findings are reported in this order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $summary] #[serde(rename = $code)] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Code] = &[$(Code::$variant),*];

            /// The rule's text.
            pub const fn rule(self) -> Rule {
                match self {
                    $(Code::$variant => Rule { code: $code, summary: $summary, reason: $reason, remedy: $remedy },)*
                }
            }
        }
    };
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.rule().code)
    }
}

rules! {
    NoDeclaration "no-declaration" {
        summary: "Nothing declares which package owns the command.",
        reason: "A tree cannot vouch for itself. The expected owner has to come from the caller or from \
                 the catalogue of well-known commands.",
        remedy: "Name the package that you expect with `--package NAME`, or pass the backend's \
                 `runtimeArtifact` with `--policy FILE`.",
    }
    CommandNotFound "command-not-found" {
        summary: "No executable file was found for the command or its interpreter.",
        reason: "There is nothing to verify, and checking nothing is not a pass.",
        remedy: "Install it, add its folder to PATH, or give its full path.",
    }
    UnsafePath "unsafe-path" {
        summary: "A search for the command, its interpreter or a library passes through the working folder.",
        reason: "An empty or relative search entry means the working folder, so whichever project is open \
                 would decide what runs.",
        remedy: "Remove the entry from PATH, or move it after the folder that holds the match.",
    }
    OutsideLauncher "outside-launcher" {
        summary: "What would start is a wrapper, a dispatcher or another package's script.",
        reason: "Code outside the declared package runs first and chooses what runs next, so a hash of \
                 the package would say nothing about it.",
        remedy: "Give the path of the package's own entrypoint, or link the command straight to it.",
    }
    EntrypointMismatch "entrypoint-mismatch" {
        summary: "The script is not what the owner's `bin` publishes for this command.",
        reason: "A package holds many scripts. A link to a test helper or a debug build would carry the \
                 package's authority without being its command.",
        remedy: "Give one of the package's `bin` targets as the command, under the name that `bin` gives \
                 it. If a link leads elsewhere, remove the link and install the package again.",
    }
    UnknownScript "unknown-script" {
        summary: "The file is neither a native executable nor a Node script with a plain shebang.",
        reason: "What another interpreter, a variable or an unlisted flag would load cannot be established \
                 without running it.",
        remedy: "Use a release whose command is a native executable, or starts with `#!/usr/bin/env node` \
                 or an absolute path to node. `treeseal seal FOLDER -o FILE` can pin the files of any other \
                 package, though not its start.",
    }
    UnlistedNative "unlisted-native" {
        summary: "The command is a native executable whose name is not in `nativeExecutableNames`.",
        reason: "A native command is hashed as one file. That is enough only when the declaration says \
                 that the file is the whole program.",
        remedy: "If this file is the whole program, list its name with `--native NAME`.",
    }
    RedirectingSymlink "redirecting-symlink" {
        summary: "The tree holds a symbolic link, other than a `node_modules/.bin` link to a covered file.",
        reason: "Node follows links, so one can bring in code that was never hashed.",
        remedy: "Remove the link, or install the package from its tarball rather than with `npm link`.",
    }
    SpecialFile "special-file" {
        summary: "The tree holds a FIFO, a socket or a device.",
        reason: "Such a file has no fixed contents to hash, and reading it may block for ever.",
        remedy: "Remove it.",
    }
    InvalidName "invalid-name" {
        summary: "A name is not valid UTF-8.",
        reason: "Node and reports would spell it with replacement characters, so two files could pass for one.",
        remedy: "Rename or remove it.",
    }
    ExternalDependency "external-dependency" {
        summary: "A required dependency is missing or outside the root, or a `main` leaves what is hashed.",
        reason: "The command would load code that its digest does not cover.",
        remedy: "Pass `--bind-external` to hash a dependency where it is, or install the package by itself \
                 with `npm install --global`, which nests its dependencies inside it.",
    }
    InvalidManifest "invalid-manifest" {
        summary: "A package.json that matters is malformed, or the owner's has no version.",
        reason: "Ownership and dependencies are read from manifests. Guessing at a broken one could \
                 disagree with Node.",
        remedy: "Reinstall the package; in a project, delete `node_modules` first. If the manifest was \
                 published like this, use another release.",
    }
    OversizedTree "oversized-tree" {
        summary: "The install is past a limit on entries, bytes, depth or manifest size.",
        reason: "Limits are charged before contents are read, so a hostile tree cannot stall the caller \
                 or exhaust its memory.",
        remedy: "Remove what does not belong in the package. `--max-bytes` raises the limit on bytes, and \
                 `--max-files` those on entries, paths, dependencies and all manifests together.",
    }
    UntrustedWriter "untrusted-writer" {
        summary: "Other users can change a covered path, a seal or an approval, or a folder on the way to it.",
        reason: "Another user could swap the code between the check and the start.",
        remedy: "Take the permission away with `chmod go-w`, or keep it somewhere private.",
    }
    UnsupportedVersion "unsupported-version" {
        summary: "The version is below the declaration's floor for its channel, has no floor, or is unknown.",
        reason: "The backend relies on behaviour that other releases may lack.",
        remedy: "Install a release that the declaration's version policy allows.",
    }
    Unreadable "unreadable" {
        summary: "A covered path cannot be read.",
        reason: "What cannot be read cannot be hashed, yet another user may be able to run it.",
        remedy: "Fix the cause that the message names, or run as a user who can read the install.",
    }
    ChangedWhileReading "changed-while-reading" {
        summary: "A file or folder changed, appeared or vanished between the first look and the closing pass.",
        reason: "The digest would describe a mixture of states that never existed together.",
        remedy: "Wait for any install or update to finish, then try again.",
    }
    NotUnpacked "not-unpacked" {
        summary: "A command that unpacks its program did not do so where treeseal hashes it.",
        reason: "It would run a copy from its own cache, where anything could have been put.",
        remedy: "Install the newest release of the command: older ones cannot be told where to unpack.",
    }
    RefusedArgument "refused-argument" {
        summary: "An argument would make a catalogued command run a copy of itself that was not verified.",
        reason: "The verdict is about the installed release, and the argument picks another.",
        remedy: "Leave the argument out. To run another release, install it.",
    }
    SealMismatch "seal-mismatch" {
        summary: "The install or its runtime differs from its seal or its approval.",
        reason: "The seal records what was approved, and this is something else.",
        remedy: "Review the changes. If you expected them, run `treeseal compare` and seal again; \
                 otherwise reinstall, in a project after deleting `node_modules`.",
    }
    BadSignature "bad-signature" {
        summary: "A seal or approval is not signed, as it stands, by a key that `allowed_signers` lists.",
        reason: "Whoever can write such a file could otherwise approve anything.",
        remedy: "Have the holder of a listed key review it and sign it.",
    }
    NotApproved "not-approved" {
        summary: "An approval is required, and there is none.",
        reason: "A launcher starts only what was approved, and checking no approval is not a pass.",
        remedy: "Run `treeseal approve`.",
    }
    DamagedApproval "damaged-approval" {
        summary: "A file in the trust folder is malformed, cut short, edited, or not in its own place.",
        reason: "Taking damage for the absence of an approval would let a changed install through.",
        remedy: "Restore it from version control, or remove it and run `treeseal approve`.",
    }
    UnpublishedContent "unpublished-content" {
        summary: "An installed package differs from its published tarball, or could not be compared with it.",
        reason: "Code that the publisher did not release was put there by someone else.",
        remedy: "Review the difference, then reinstall the package. In a project, delete `node_modules` \
                 first; with bun, also run `bun pm cache rm`.",
    }
    PluginPackage "plugin-package" {
        summary: "A plugin's package.json is unusable, or an entry point is missing, unbuilt or outside the package.",
        reason: "OpenClaw does not install or load such a plugin.",
        remedy: "List files inside the package in `openclaw.extensions`. Build TypeScript entries, and list \
                 the output in `openclaw.runtimeExtensions`.",
    }
    PluginCompat "plugin-compat" {
        summary: "A version or range in a plugin's package.json is malformed.",
        reason: "OpenClaw turns a plugin away when it cannot read what the plugin requires.",
        remedy: "Write a requirement as `>=2026.3.24`, and a build version as `2026.3.24`.",
    }
    IncompatibleHost "incompatible-host" {
        summary: "A plugin's version requirements exclude the given OpenClaw release.",
        reason: "That release would turn the plugin away.",
        remedy: "Use a release of OpenClaw that the plugin admits, or widen the requirement if the plugin \
                 works on this one.",
    }
    PluginManifest "plugin-manifest" {
        summary: "openclaw.plugin.json is unusable, or does not declare the plugin's backends and activation.",
        reason: "OpenClaw decides from the manifest alone which plugin to load for a backend, and when.",
        remedy: "Give it an `id`, a `configSchema`, `activation.onStartup`, and every backend's id in \
                 `cliBackends`.",
    }
    PluginBackend "plugin-backend" {
        summary: "A backend's registration has an undeclared id, an unknown field or value, or lacks a hook.",
        reason: "OpenClaw accepts a registration unchecked, so the mistake is ignored or fails a later turn.",
        remedy: "Correct what the plugin passes to `api.registerCliBackend`, and export it again.",
    }
    Cancelled "cancelled" {
        summary: "The caller cancelled the verification.",
        reason: "An unfinished check establishes nothing.",
        remedy: "Verify again, and let it finish.",
    }
}
