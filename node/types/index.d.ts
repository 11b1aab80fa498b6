/** A digest, written `blake3:<hex>`. */
export type Digest = `blake3:${string}`;

/** OpenClaw's declaration of the package that owns a command. */
export interface RuntimeArtifact {
  readonly kind: "bundled-package-tree";
  readonly packageName: string;
  readonly entrypoint: "command";
  /** The file names under which the command may be a native executable. */
  readonly nativeExecutableNames?: readonly string[];
  readonly exactToolAvailabilityVersionPolicy?: {
    readonly stableMinimum: string;
    readonly prereleaseMinimums?: Readonly<Record<string, string>>;
  };
}

/** The counterparts of the command line's flags. */
export interface Options {
  /** Hash required dependencies outside the package, instead of refusing them. */
  bindExternal?: boolean;
  /** The Node that runs a script, instead of the one that its shebang names. `null` sets a seal's choice aside. */
  interpreter?: string | null;
  /** Add OpenClaw's own stricter rules, and report `hostIdentity`. */
  profile?: "openclaw";
  /** Folders that the load guard admits although they are not hashed. */
  allowLoad?: readonly string[];
  /** Folders that are hashed with the install, and that the load guard admits. */
  cover?: readonly string[];
  /** Variables that the handoff keeps whole, although they can load code. */
  keepEnv?: readonly string[];
  limits?: { maxFiles?: number; maxBytes?: number };
}

/** Where a command is looked up. */
export interface Context {
  /** By default, `process.env`. */
  env?: Readonly<Record<string, string | undefined>>;
  /** By default, `process.cwd()`. */
  cwd?: string;
  /** The trust folder. By default `/etc/treeseal` if it is one, else the one in the home folder that `env` names. */
  trust?: string;
  /** An abort rejects the call at once, with the signal's reason, and stops its reading. */
  signal?: AbortSignal;
}

interface Subject {
  /** A name to find in `PATH`, or a path. */
  command?: string;
  /** Well-known commands, such as `gemini` and `claude`, need none. */
  runtimeArtifact?: RuntimeArtifact;
  /** A file written by `treeseal seal`. The install must equal it, and it supplies whatever the request leaves out. */
  seal?: string;
  /** An OpenSSH `allowed_signers` file. The seal's `.sig` must be by a key in it, or the result is `bad-signature`. */
  signers?: string;
  /** Refuse a package that was never approved. */
  requireApproval?: boolean;
}

export type Request = Subject & ({ command: string } | { seal: string }) & Options & Context;

export interface Finding {
  /** The rule, such as `outside-launcher`. `treeseal explain CODE` describes it. */
  code: string;
  path: string;
  message: string;
  help: string;
}

export interface Package {
  name: string | null;
  version: string | null;
  path: string;
  /** Equal for the same release, whichever installer it came from. */
  /** Absent for the owner of a native command, of which only that one file is hashed. */
  packageDigest?: Digest;
  installScripts?: Record<string, string>;
  /** The licence that its manifest states. */
  license?: string;
  /** The `path` of each covered package that its declared dependencies resolve to. */
  dependencies?: string[];
}

export interface Invocation {
  program: string;
  argv0: string;
  args: string[];
}

/** How an install differs from its seal. */
export interface SealChanges {
  /** What differs besides files, such as `interpreter` or `entrypoint`. */
  properties: { name: string; old: string | null; new: string | null }[];
  packages: {
    /** Empty inside the owner; otherwise the dependency that leads to the package. */
    root: string;
    folder: string;
    old: Pick<Package, "name" | "version"> | null;
    new: Pick<Package, "name" | "version"> | null;
    files: { path: string; change: "added" | "removed" | "changed" }[];
    newNativeFiles: string[];
    newInstallScripts: Record<string, string>;
  }[];
}

/** A refusal describes as much as was established. */
interface Description {
  schema: 1;
  command: string;
  kind?: "package-tree" | "native" | "folder";
  /** Set for a native command that lies in no package. */
  matchedByNameOnly?: true;
  /** The real folders that are hashed although no dependency leads to them. */
  folders?: string[];
  declaration?: RuntimeArtifact;
  fileCount: number;
  totalBytes: number;
  /** The way from the command to what starts. */
  chain: { role: "command" | "link" | "shim" | "entrypoint" | "owner" | "interpreter"; path: string }[];
  /** The owner comes first. */
  packages: Package[];
  nativeFiles: { path: string; digest: Digest; format: string; architecture: string; package: string | null }[];
  runtime: {
    interpreter?: { path: string; digest: Digest };
    libraries: { path: string; digest: Digest }[];
    /** Left to the operating system, and not hashed. */
    systemLibraries: string[];
    allowLoad: string[];
  };
  /** How it stands to its package's approvals. `changed` is always a refusal. */
  approval?: "approved" | "changed" | "none";
  /** The file of the approval that it matches, or is nearest to. */
  approvalFile?: string;
  /** How it differs from the request's seal, or from that approval. */
  changes?: SealChanges;
  /** What the request's options allow that those of the seal or approval do not. */
  widened?: { option: string; value: string }[];
  /** The seal's options that were not applied, as they depend on the working folder. */
  ignored?: { option: string; value: string }[];
  findings: Finding[];
  /** How many findings were left out, past the first 100 of each code. */
  omittedFindings: number;
}

export interface VerifiedReport extends Description {
  verdict: "verified";
  kind: "package-tree" | "native" | "folder";
  declaration: RuntimeArtifact;
  /** Equal when the install is the same, wherever it stands. */
  digest: Digest;
  /** Equal when the same thing would start. */
  fingerprint: Digest;
  /** What starts, apart from the load guard. */
  invocation: Invocation;
  /** What OpenClaw computes for this command. Only with the `openclaw` profile. */
  hostIdentity?: Record<string, unknown>;
}

export interface RefusedReport extends Description {
  verdict: "refused";
}

/** What `treeseal verify --json` prints. */
export type Report = VerifiedReport | RefusedReport;

/** Ready for `spawn(program, args, { argv0, env, cwd })`. For a script, `args` hold the load guard. */
export interface Handoff extends Invocation {
  /** The request's environment, less what would load outside code. */
  env: Record<string, string>;
  cwd: string;
  /** The names of the variables, and of the flags in `NODE_OPTIONS`, that were removed. */
  removed: string[];
  report: VerifiedReport;
}

/** The parts of OpenClaw's `CliBackendPlugin` that treeseal needs. */
export interface Backend {
  id: string;
  config: { command: string };
  runtimeArtifact?: RuntimeArtifact;
}

/** What a user may change about a backend. The declaration is not among it. */
export interface Overrides extends Options, Context {
  command?: string;
}

/** Binds a backend to a fingerprint. It is plain JSON: store it where the backend's CLI cannot write. */
export interface Authority {
  readonly schema: 1;
  readonly backendId: string;
  readonly fingerprint: Digest;
  /** What the fingerprint rested on. It only serves to say what changed. */
  readonly basis: Readonly<Record<string, string>>;
}

export interface Change {
  what: "backend" | "declaration" | "version" | "contents" | "runtime" | "invocation" | "allowLoad" | "fingerprint";
  was: string;
  now: string;
}

export type Revalidation =
  | { status: "valid"; changes: []; report: VerifiedReport }
  | { status: "changed"; changes: Change[]; report: VerifiedReport }
  | { status: "refused"; changes: []; report: RefusedReport };

/** The counterparts of the flags of `treeseal approve`. Paths are relative to `cwd`. */
export interface ApproveRequest extends Options, Context {
  command: string;
  runtimeArtifact?: RuntimeArtifact;
  /** Published tarballs. With any, nothing is fetched unless `fetch` is true. */
  tarballs?: readonly string[];
  fetch?: boolean;
  /** In seconds. */
  fetchTimeout?: number;
  /** Each a `name@version` that your own `overrides` chose. */
  overrides?: readonly string[];
  /** The version of a lone native executable, where its path does not say. */
  release?: string;
  acceptUnpublished?: boolean;
  /** By default, as the last approved release does. */
  follow?: boolean;
  /** In seconds. */
  minAge?: number;
  /** A key for `ssh-keygen`. */
  sign?: string;
  /** The command's name, where `command` is a path. */
  name?: string;
  /** Take nothing from the last approved release. */
  fresh?: boolean;
  /** Add the changed text to the review. */
  diff?: boolean;
  /** Review, and record nothing. */
  dryRun?: boolean;
  /** The `report.fingerprint` of a dry run. If the install or its runtime is another, the call rejects. */
  expect?: Digest;
}

/** What `treeseal approve COMMAND --json` prints. */
export interface Review {
  schema: 1;
  /** Whether it can be approved. */
  verdict: "verified" | "refused";
  recorded: boolean;
  /** The approval's file, once it is recorded. */
  file: string | null;
  name: string | null;
  /** The real program that stands for `name`, where `PATH` leads to a dispatcher. */
  program: string | null;
  version: string | null;
  /** The version of the last approved release, which `changes` are against. */
  previous: string | null;
  alreadyApproved: boolean;
  wasRevoked: boolean;
  /** `release` is `name@version`, and `time` is in seconds since 1970. */
  published: { release: string; time: number }[];
  changes: SealChanges | null;
  diffs: {
    against: string;
    diff: { files: { path: string; change: "added" | "removed" | "changed"; hunks: string; omitted?: string }[] } | null;
    problem: string | null;
  }[];
  /** What `treeseal compare --json` prints. Bytes that are approved already are not compared again. */
  comparison: Record<string, unknown> | null;
  /** The installed releases that your own `overrides` chose. */
  overrides: string[];
  /** What differs from the published packages, and is accepted. */
  unpublished: string[];
  runtime: { description: string; path: string; alreadyApproved: boolean; wasRevoked: boolean; approvedVersions: string[] } | null;
  options: Record<string, unknown>;
  follow: { minAge: number } | null;
  findings: Finding[];
  report: Report;
}

export interface Revoked {
  /** The package, or `node` for the runtimes. */
  package: string;
  versions: string[];
  remaining: string[];
}

/** What `treeseal audit --json` and `treeseal check --json` print. */
export interface Audit {
  schema: 1;
  /** Verified only if there is a command, and every one is. */
  verdict: "verified" | "refused";
  commands: (Report & {
    /** What was asked about. `command` is the approved program instead, where `PATH` leads to a dispatcher. */
    name: string;
    /** Other programs of the same name on `PATH`. They were not verified. */
    shadowed: string[];
    /** Whether the running user could rewrite its approval. */
    approvalRewritable: boolean;
    /** The launcher that a shell would run in its place. `otherTrust` is its trust folder, if that is not the audit's. */
    launcher: { path: string; enforcing: boolean; writtenBy: string; otherTrust: string | null } | null;
  })[];
  /** Why there is no command. */
  findings: Finding[];
}

export interface ApprovedCommand {
  name: string;
  package: string;
  /** Its real program, where `PATH` leads to a dispatcher or a wrapper. */
  program: string | null;
  installed: boolean;
}

/** A refusal, from a call that has nothing to return without a verified install. */
export class RefusalError extends Error {
  constructor(report: RefusedReport);
  readonly report: RefusedReport;
}

/** Verifies a command. A refusal is a report; only an unusable request or an abort rejects. */
export function verify(request: Request): Promise<Report>;

/**
 * Verifies a command and says how to start it. A refusal rejects with a {@link RefusalError}.
 * `args` are the command's own. They end the handoff's `args`, in a form that cannot make Node load code.
 */
export function handoff(request: Request, args?: string[]): Promise<Handoff>;

/** Verifies a command, compares it with what was published, and records its approval. It asks nobody. A refusal is a review. */
export function approve(request: ApproveRequest): Promise<Review>;

/** Withdraws one version, or all. `command` may also be a package's name, or `node` for the runtimes. */
export function revoke(request: { command: string; version?: string } & Context): Promise<Revoked>;

/** Verifies the given commands, or every well-known or approved command that is installed. */
export function audit(request?: { commands?: readonly string[] } & Options & Context): Promise<Audit>;

/** Holds every approved command that is installed to its approval. Finding none is a refusal. */
export function check(request?: Context): Promise<Audit>;

/** The commands that the trust folder names. Nothing is verified. */
export function approvedCommands(request?: Context): Promise<ApprovedCommand[]>;

/** Verifies a backend against its own declaration. A refusal rejects with a {@link RefusalError}. */
export function mintAuthority(backend: Backend, overrides?: Overrides): Promise<Authority>;

/** Verifies a backend again, and says what differs from the record. Only `valid` keeps the authority. */
export function revalidateAuthority(authority: Authority, backend: Backend, overrides?: Overrides): Promise<Revalidation>;

/** The same backend, whose every turn is verified and starts the verified files under the load guard. */
export function withVerification<B extends Backend>(backend: B, options?: Options & Pick<Subject, "seal" | "signers"> & Pick<Context, "trust">): B;

/** A backend's registration as JSON data, for `treeseal plugin --backend`. Each function becomes `"[function]"`. */
export function registrationData(backend: object): Record<string, unknown>;
