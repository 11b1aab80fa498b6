//! A command verifies however it was installed, and a launcher that cannot be read says what to do.

mod common;

mod installs {
    mod managers;
    mod manifests;
    mod remedies;
    mod resolution;
    mod shims;
    mod version_managers;
}
