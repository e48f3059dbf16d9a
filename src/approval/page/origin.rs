//! A port of our own on loopback, and the checks that keep other sites and other users from it.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::{Method, StatusCode, header};
use tokio::net::{TcpListener, TcpSocket};

use super::policy::POLICY;
use crate::approval::passkeys::HOST;
use crate::listener::{self, Admission};

/// For a request's body to arrive. Answering it takes a moment.
const BODY_WAIT: Duration = Duration::from_secs(30);
const MAX_PORTS_TRIED: usize = 20;
const SCRIPTS: [(&str, &str); 4] = [
    ("/page.js", include_str!("scripts/page.js")),
    ("/passkey.js", include_str!("scripts/passkey.js")),
    ("/wallet.js", include_str!("scripts/wallet.js")),
    ("/enrol.js", include_str!("scripts/enrol.js")),
];

pub struct Origin {
    pub address: SocketAddr,
    /// Whether it has been given out by name.
    is_named: AtomicBool,
    /// A browser tries ::1 first for that name, where someone else could serve a page of our very origin.
    _ipv6: Option<TcpSocket>,
}

impl Origin {
    pub async fn bind() -> io::Result<(Arc<Self>, TcpListener)> {
        for _ in 0..MAX_PORTS_TRIED {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            let address = listener.local_addr()?;
            let held = TcpSocket::new_v6().and_then(|it| {
                it.bind((Ipv6Addr::LOCALHOST, address.port()).into())
                    .map(|()| it)
            });
            if !held
                .as_ref()
                .is_err_and(|it| it.kind() == ErrorKind::AddrInUse)
            {
                let origin = Self {
                    address,
                    is_named: false.into(),
                    _ipv6: held.ok(),
                };
                return Ok((Arc::new(origin), listener));
            }
        }
        Err(ErrorKind::AddrInUse.into())
    }

    pub fn by_address(&self) -> String {
        format!("http://{}", self.address)
    }

    /// As a passkey needs it.
    pub fn by_name(&self) -> String {
        self.is_named.store(true, Ordering::SeqCst);
        format!("http://{HOST}:{}", self.address.port())
    }

    pub fn serve(
        self: Arc<Self>,
        listener: TcpListener,
        admission: Option<Admission>,
        routes: Router,
    ) {
        let with_script = |routes: Router, (path, text)| {
            routes.route(
                path,
                get(([(header::CONTENT_TYPE, "text/javascript")], text)),
            )
        };
        let routes = SCRIPTS
            .into_iter()
            .fold(routes, with_script)
            .layer(middleware::from_fn_with_state(self, screen));
        tokio::spawn(listener::serve(
            listener,
            admission,
            routes,
            BODY_WAIT,
            std::future::pending(),
        ));
    }

    fn is(&self, origin: &str) -> bool {
        origin == self.by_address()
            || (self.is_named.load(Ordering::SeqCst) && origin == self.by_name())
    }
}

/// Another site can reach loopback by a form, a frame, or a name that it points here.
async fn screen(State(own): State<Arc<Origin>>, request: Request, next: Next) -> Response {
    let asked = request.headers();
    let host = asked.get(header::HOST).and_then(|it| it.to_str().ok());
    let origin = format!("http://{}", host.unwrap_or_default());
    let is_from_there = asked
        .get(header::ORIGIN)
        .map_or(request.method() == Method::GET, |it| *it == origin);
    let response = match own.is(&origin) && is_from_there {
        true => next.run(request).await,
        false => (
            StatusCode::FORBIDDEN,
            "This request is not from the approval page.",
        )
            .into_response(),
    };
    let headers = [
        ("content-security-policy", POLICY.as_str()),
        ("x-frame-options", "DENY"),
        ("x-content-type-options", "nosniff"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        // With "no-referrer" a browser sends its own form's Origin as null.
        ("referrer-policy", "same-origin"),
        ("cache-control", "no-store"),
    ];
    (headers, response).into_response()
}
