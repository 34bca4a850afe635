//! Who a page is for: their language, and the address that they asked for.

use askama::Template;
use axum::extract::{FromRequestParts, Request};
use axum::response::{Html, IntoResponse, Response};
use http::request::Parts;
use http::{HeaderMap, Method, StatusCode, Uri, header};
use onputer_base::locale::{Language, Phrase};
use url::form_urlencoded;

/// The content security policy. It has no `form-action`, because browsers apply that to the redirect that ends a
/// sign-in.
const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; \
                      img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'";
const LANGUAGE_COOKIE: &str = "onputer_language";
const LANGUAGE_PARAMETER: &str = "language";
const COOKIE_SECONDS: u32 = 365 * 24 * 60 * 60;

#[derive(Clone)]
pub struct Visitor {
    pub language: Language,
    /// Whether this very request came from the link that switches the language.
    has_switched: bool,
    /// Whether following a link to the same address shows the same page.
    pub can_switch: bool,
    parameters: Vec<(String, String)>,
    /// The parameters that only the language switch passes on. Other links from this page leave them out.
    set_aside: Vec<(String, String)>,
}

/// The values of a cookie. A browser may hold several of one name.
pub fn cookies<'a>(headers: &'a HeaderMap, name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let all = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    all.filter_map(|cookie| cookie.trim_ascii().strip_prefix(name.as_bytes())?.strip_prefix(b"="))
}

/// A query string with its `?`, or an empty string if there are no pairs.
pub fn query<N: AsRef<str>, V: AsRef<str>>(pairs: impl IntoIterator<Item = (N, V)>) -> String {
    let encoded = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    if encoded.is_empty() { encoded } else { format!("?{encoded}") }
}

impl Visitor {
    pub fn of(request: &Request) -> Self {
        Self::new(request.method(), request.uri(), request.headers())
    }

    /// The language is the one that this request switches to, or else the one in the cookie, or else the browser's own.
    fn new(method: &Method, uri: &Uri, headers: &HeaderMap) -> Self {
        let mut parameters: Vec<_> =
            form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let switched = parameters.extract_if(.., |(name, _)| name == LANGUAGE_PARAMETER).last();
        let switched = switched.and_then(|(_, tag)| Language::of_tag(&tag));
        let remembered = cookies(headers, LANGUAGE_COOKIE).find_map(|tag| Language::of_tag(str::from_utf8(tag).ok()?));
        let accepted = headers.get(header::ACCEPT_LANGUAGE).and_then(|list| list.to_str().ok());
        let language = switched.or(remembered).or_else(|| Language::of_accept_language(accepted?)).unwrap_or_default();
        Self {
            language,
            has_switched: switched.is_some(),
            can_switch: method == Method::GET,
            parameters,
            set_aside: Vec::new(),
        }
    }

    pub fn say(&self, id: &'static str) -> Phrase {
        self.language.say(id)
    }

    pub fn tell(&self, phrase: &Phrase) -> Phrase {
        phrase.in_language(self.language)
    }

    pub fn other_language(&self) -> Language {
        match self.language {
            Language::English => Language::Korean,
            Language::Korean => Language::English,
        }
    }

    /// The address of this page, relative to itself, in the other language.
    pub fn switch_address(&self) -> String {
        let language = (LANGUAGE_PARAMETER.to_owned(), self.other_language().tag().to_owned());
        query(self.parameters.iter().chain(&self.set_aside).chain([&language]).cloned())
    }

    /// Keeps a parameter out of the addresses that lead on from this page, and gives its value.
    pub fn set_aside(&mut self, wanted: &str) -> Option<&str> {
        self.set_aside = self.parameters.extract_if(.., |(name, _)| name == wanted).collect();
        self.set_aside.last().map(|(_, value)| value.as_str())
    }

    pub fn query(&self) -> String {
        query(self.parameters.iter().cloned())
    }

    /// The address of this page, relative to itself, with one parameter set.
    pub fn with_parameter(&self, wanted: &str, value: impl ToString) -> String {
        let others = self.parameters.iter().filter(|(name, _)| name != wanted).cloned();
        query(others.chain([(wanted.to_owned(), value.to_string())]))
    }

    pub fn render(&self, status: StatusCode, page: &impl Template) -> Response {
        let Ok(html) = page.render() else { return StatusCode::INTERNAL_SERVER_ERROR.into_response() };
        // With no referrer at all, a browser would send `Origin: null` on our own forms.
        let guards = [
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_FRAME_OPTIONS, "DENY"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "same-origin"),
        ];
        let response = (status, guards, Html(html));
        if !self.has_switched {
            return response.into_response();
        }
        let cookie =
            format!("{LANGUAGE_COOKIE}={}; Path=/; Max-Age={COOKIE_SECONDS}; SameSite=Lax", self.language.tag());
        ([(header::SET_COOKIE, cookie)], response).into_response()
    }
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        Ok(Self::new(&parts.method, &parts.uri, &parts.headers))
    }
}
