//! Chooses the node image for a cluster, and the release of kind that can run it.

use std::time::Duration;

use super::node_image;
use crate::host::docker::{QUICK, docker, has_image};
use crate::model::error::{Error, Result};
use crate::model::event::Events;
use crate::model::last_lines;
use crate::model::matrix::Spec;
use crate::model::outcome::Provenance;
use crate::model::version::{K8s, Version};
use crate::programs::{Package, Wanted};

/// Each as minor, patch, the minor of the kind release that it came with, and its digest. An image is supported only
/// with that release, and tags are reused. A minor's first row is its built-in patch.
const PUBLISHED: &[(u32, u32, u32, &str)] = &[
    (17, 17, 12, "e477ee64df5731aa4ef4deabbafc34e8d9a686b49178f726563598344a3898d5"),
    (18, 20, 15, "61c9e1698c1cb19c3b1d8151a9135b379657aee23c59bde4a8d87923fcb43a91"),
    (19, 16, 17, "476cb3269232888437b61deca013832fee41f9f074f9bed79f57e4280f7c48b7"),
    (20, 15, 17, "a32bf55309294120616886b5338f95dd98a2f7231519c7dedcec32ba29699394"),
    (21, 14, 20, "8a4e9bb3f415d2bb81629ce33ef9c76ba514c14d707f9797a01e3216376ba093"),
    (22, 17, 20, "f5b2e5698c6c9d6d0adc419c0deae21a425c07d81bbf3b6a6834042f25d4fba2"),
    (23, 17, 22, "14d0a9a892b943866d7e6be119a06871291c517d279aedb816a4b4bc0ec0a5b3"),
    (24, 17, 22, "bad10f9b98d54586cba05a7eaa1b61c6b90bfc4ee174fdc43a7b75ca75c95e51"),
    (25, 16, 24, "6110314339b3b44d10da7d27881849a87e092124afab5956f2e10ecdb463b025"),
    (26, 15, 25, "c79602a44b4056d7e48dc20f7504350f1e87530fe953428b792def00bc1076dd"),
    (27, 16, 25, "2d21a61643eafc439905e18705b8186f3296384750a835ad7a005dceb9546d20"),
    (28, 15, 25, "a7c05c7ae043a0b8c818f5a06188bc2c4098f6cb59ca7d1856df00375d839251"),
    (29, 14, 27, "8703bd94ee24e51b778d5556ae310c6c0fa67d761fae6379c8e0bb480e6fea29"),
    (30, 13, 29, "397209b3d947d154f6641f2d0ce8d473732bd91c87d9575ade99049aa33cd648"),
    (31, 14, 31, "6f86cf509dbb42767b6e79debc3f2c32e4ee01386f0489b3b2be24b0a55aac2b"),
    (32, 11, 31, "5fc52d52a7b9574015299724bd68f183702956aa4a2116ae75a63cb574b35af8"),
    (33, 12, 32, "3f5c8443c620245e4d355cfe09e96a91ead32ceaa569d3f1ca9edf0cb2fe2ff4"),
    (34, 11, 33, "44e222ee2132dab25ff87301682f89eb82c7880ea3a1bf543bfe9708fd08d67d"),
    (35, 8, 33, "07b2536e30b803ed61d1677a79df6115f798ce64c80f9e22f6ed45afd09323c0"),
    (36, 4, 33, "099e049362a1526b2db71494e1947aae99bd16290d7c895f2b7ea312e3cbfaed"),
    (37, 0, 33, "a1ed56cfb0e7b93589bdf97c8cd566405a265939e3620fc4f5de89adff580ae5"),
    (33, 7, 31, "d26ef333bdb2cbe9862a0f7c3803ecc7b4303d8cea8e814b481b09949d353040"),
    (34, 3, 31, "08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48"),
    (35, 0, 31, "452d707d4862f52530247495d180205e029056831160e22870e37e3f6c1ac31f"),
    (34, 8, 32, "02722c2dedddcfc00febf5d27fbeb9b7b2c14294c82109ff4a85d89ac9ba3256"),
    (35, 5, 32, "ce977ae6d65918d0b58a5f8b5e940429c2ce42fa3a5619ec2bbc60b949c0ac95"),
    (36, 1, 32, "3489c7674813ba5d8b1a9977baea8a6e553784dab7b84759d1014dbd78f7ebd5"),
];

pub struct Image {
    pub reference: String,
    pub kind: Wanted,
    pub is_self_built: bool,
    pub provenance: Provenance,
}

/// The image that `matrix.toml` names, else one built here, else the published one. It is pulled if need be.
pub async fn obtain(spec: &Spec, events: &Events) -> Result<Image> {
    let k8s = spec.k8s;
    let (reference, version, kind, source) = if let Some(named) = &spec.settings.kind_image {
        let version = Version::within(named.rsplit('/').next().unwrap_or(named)).or(k8s.pinned());
        let came_with = PUBLISHED.iter().find(|(.., digest)| named.ends_with(digest)).map(|row| release(row.2));
        (named.clone(), version, came_with.unwrap_or_else(Wanted::kind), "matrix.toml")
    } else if let Some(version) = node_image::find(k8s).await? {
        (node_image::reference(version), Some(version), Wanted::kind(), "node-image")
    } else {
        let (minor, patch, kind, digest) = published(k8s)?;
        let version = Version(1, minor, patch);
        (format!("kindest/node:v{version}@sha256:{digest}"), Some(version), release(kind), "kind")
    };
    if !has_image(&reference).await? {
        let _task = events.task(format!("pulling {reference}"));
        let pulled = docker(["pull", "--", &reference]).output(Duration::from_mins(30)).await?;
        if !pulled.end.is_success() {
            let cause = format!("there is no node image for {k8s}: {reference} cannot be pulled");
            return Err(Error::environment(cause)
                .evidence(last_lines(&pulled.stderr))
                .help(without_an_image(k8s))
                .not_pulled());
        }
    }
    let labels = docker(["image", "inspect", "--format={{.Config.Labels}}", "--", &reference]).read(QUICK).await?;
    let provenance = Provenance { name: reference.clone(), version, source: source.to_owned() };
    Ok(Image { reference, kind, is_self_built: labels.contains(node_image::LABEL), provenance })
}

fn release(minor: u32) -> Wanted {
    Wanted::exactly(Package::Kind, Version(0, minor, 0))
}

fn published(k8s: K8s) -> Result<(u32, u32, u32, &'static str)> {
    let row = PUBLISHED
        .iter()
        .find(|(minor, patch, ..)| *minor == k8s.minor.0 && k8s.patch.is_none_or(|pinned| pinned == *patch));
    row.copied().ok_or_else(|| {
        Error::environment(format!("there is no node image for {k8s}: none is built in"))
            .help(without_an_image(k8s))
            .unavailable()
    })
}

fn without_an_image(k8s: K8s) -> String {
    format!("build one with `kubecompat node-image {k8s}`, or name one as `kind-image` in matrix.toml")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::releases::RELEASES;

    #[test]
    fn every_built_in_minor_has_an_image_and_a_pinned_patch_is_never_swapped() {
        for release in RELEASES {
            assert_eq!(published(release.minor.into()).unwrap().3.len(), 64);
        }
        assert_eq!(published("1.34.3".parse().unwrap()).unwrap().1, 3);
        assert!(published("1.23.6".parse().unwrap()).is_err());
    }
}
