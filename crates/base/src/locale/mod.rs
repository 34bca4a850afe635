//! What onputer says to the owner, in English and Korean. The texts are Fluent files beside this one.

mod phrase;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use fluent_bundle::FluentResource;
use fluent_bundle::concurrent::FluentBundle;
use unic_langid::LanguageIdentifier;

pub use phrase::Phrase;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    English,
    Korean,
}

impl Language {
    pub const ALL: [Self; 2] = [Self::English, Self::Korean];

    /// The language's tag, as BCP 47 writes it.
    pub fn tag(self) -> &'static str {
        match self {
            Self::English => "en",
            Self::Korean => "ko",
        }
    }

    /// The language of a tag, or `None` if there are no texts in it. A region, as in `ko-KR`, makes no difference.
    pub fn of_tag(tag: &str) -> Option<Self> {
        Self::of(&tag.parse().ok()?)
    }

    /// The first of the header's languages that there are texts in. Browsers list them in order of preference.
    pub fn of_accept_language(header: &str) -> Option<Self> {
        fluent_langneg::parse_accepted_languages(header).iter().find_map(Self::of)
    }

    fn of(identifier: &LanguageIdentifier) -> Option<Self> {
        Self::ALL.into_iter().find(|language| identifier.language.as_str() == language.tag())
    }

    pub fn say(self, id: &'static str) -> Phrase {
        Phrase::new(id).in_language(self)
    }

    fn sources(self) -> &'static [&'static str] {
        match self {
            Self::English => &[
                include_str!("en/terminal.ftl"),
                include_str!("en/approvals.ftl"),
                include_str!("en/consent.ftl"),
                include_str!("en/console.ftl"),
                include_str!("en/settings.ftl"),
                include_str!("en/undo.ftl"),
                include_str!("en/review.ftl"),
            ],
            Self::Korean => &[
                include_str!("ko/terminal.ftl"),
                include_str!("ko/approvals.ftl"),
                include_str!("ko/consent.ftl"),
                include_str!("ko/console.ftl"),
                include_str!("ko/settings.ftl"),
                include_str!("ko/undo.ftl"),
                include_str!("ko/review.ftl"),
            ],
        }
    }

    /// A language's texts are parsed when the first of them is needed.
    fn bundle(self) -> &'static FluentBundle<FluentResource> {
        static ENGLISH: LazyLock<FluentBundle<FluentResource>> = LazyLock::new(|| Language::English.load());
        static KOREAN: LazyLock<FluentBundle<FluentResource>> = LazyLock::new(|| Language::Korean.load());
        match self {
            Self::English => &ENGLISH,
            Self::Korean => &KOREAN,
        }
    }

    fn load(self) -> FluentBundle<FluentResource> {
        let mut bundle = FluentBundle::new_concurrent(vec![self.tag().parse().expect("each tag is well-formed")]);
        // Fluent's invisible marks around each value would be copied out of a terminal along with an address or a
        // token.
        bundle.set_use_isolating(false);
        for source in self.sources() {
            let resource = FluentResource::try_new((*source).to_owned()).expect("a test parses every file");
            bundle.add_resource(resource).expect("a test finds any id that is given twice");
        }
        bundle
    }
}
