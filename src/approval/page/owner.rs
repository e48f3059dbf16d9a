//! Who is at the other end of a loopback connection, as Linux tells it.
//!
//! The kernel is asked for the one socket. `/proc/net/tcp` lists them all, so another user could
//! make it slow, and it can skip rows while sockets come and go.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::{env, fs, io};

use netlink_packet_core::{NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, SocketId, StateFlags};
use netlink_packet_sock_diag::{AF_INET, IPPROTO_TCP, SockDiagMessage};
use netlink_sys::Socket;
use netlink_sys::protocols::NETLINK_SOCK_DIAG;
use tokio::net::TcpStream;

const ROOT: u32 = 0;
/// What a user namespace calls every user that it does not map.
const UNMAPPED: u32 = 65534;
/// Named, or a socket that is bound to this interface would not be found.
const LOOPBACK_INTERFACE: u32 = 1;
const ANY_COOKIE: [u8; 8] = [0xff; 8];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Owner {
    User(u32),
    /// A socket that its process has let go of. Its user can read as root, whoever it was.
    Closed,
    /// This kernel has no such socket.
    Absent,
}

/// Admits the user that we run as, and under WSL their browser on Windows.
#[derive(Clone, Copy, Debug)]
pub struct OwnerCheck {
    user: u32,
    /// WSL passes on a connection from Windows through a process of root's.
    is_wsl: bool,
    /// With mirrored networking it comes from no socket of this kernel.
    is_mirrored: bool,
}

impl OwnerCheck {
    /// `None` where the kernel does not even tell that the socket at `listening` is ours.
    pub fn new(listening: SocketAddr) -> Option<Self> {
        let says = |path, words| {
            fs::read_to_string(path).is_ok_and(|text| text.to_lowercase().contains(words))
        };
        let user = rustix::process::geteuid().as_raw();
        let is_distinct = user != UNMAPPED || says("/proc/self/uid_map", "4294967295");
        let found = owner(listening, (Ipv4Addr::UNSPECIFIED, 0).into()).ok()?;
        // A client may start us without the variable.
        let is_wsl = says("/proc/sys/kernel/osrelease", "microsoft")
            || env::var_os("WSL_DISTRO_NAME").is_some_and(|name| !name.is_empty());
        (is_distinct && found == Owner::User(user)).then(|| Self {
            user,
            is_wsl,
            is_mirrored: is_wsl && Path::new("/sys/class/net/loopback0").exists(),
        })
    }

    pub fn admits(self, stream: &TcpStream, visitors: &[u32]) -> bool {
        let check = || -> io::Result<bool> {
            let caller = owner(stream.peer_addr()?, stream.local_addr()?)?;
            // After a reset, the caller's port may be someone else's.
            let is_visitor = matches!(caller, Owner::User(it) if visitors.contains(&it));
            stream
                .peer_addr()
                .map(|_| self.allows(caller) || is_visitor)
        };
        check().unwrap_or(false)
    }

    fn allows(self, caller: Owner) -> bool {
        match caller {
            Owner::User(user) => user == self.user || (user == ROOT && self.is_wsl),
            Owner::Closed => false,
            Owner::Absent => self.is_mirrored,
        }
    }
}

/// The owner of the socket at `from` that is connected to `to`. An IPv6 socket with a mapped address is found too.
fn owner(from: SocketAddr, to: SocketAddr) -> io::Result<Owner> {
    let mut request = NetlinkMessage::from(SockDiagMessage::InetRequest(InetRequest {
        family: AF_INET,
        protocol: IPPROTO_TCP,
        extensions: ExtensionFlags::empty(),
        states: StateFlags::all(),
        socket_id: SocketId {
            source_address: from.ip(),
            source_port: from.port(),
            destination_address: to.ip(),
            destination_port: to.port(),
            interface_id: LOOPBACK_INTERFACE,
            cookie: ANY_COOKIE,
        },
    }));
    request.header.flags = NLM_F_REQUEST;
    request.finalize();
    let mut bytes = vec![0; request.buffer_len()];
    request.serialize(&mut bytes);

    // The kernel has answered by the time that `send` returns, so nothing here waits.
    let kernel = Socket::new(NETLINK_SOCK_DIAG)?;
    kernel.set_non_blocking(true)?;
    kernel.connect(&netlink_sys::SocketAddr::new(0, 0))?;
    kernel.send(&bytes, 0)?;
    let (reply, _) = kernel.recv_from_full()?;
    let reply = NetlinkMessage::deserialize(&reply).map_err(io::Error::other)?;
    match reply.payload {
        NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(found)) => {
            Ok(match found.header {
                // Failing a connection, the kernel gives whatever listens on that port.
                socket if socket.socket_id.destination_port != to.port() => Owner::Absent,
                socket if socket.inode == 0 => Owner::Closed,
                socket => Owner::User(socket.uid),
            })
        }
        NetlinkPayload::Error(error) if error.to_io().kind() == io::ErrorKind::NotFound => {
            Ok(Owner::Absent)
        }
        _ => Err(io::ErrorKind::InvalidData.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_wsl_admits_more_than_the_user() {
        let (own, root, other) = (Owner::User(1000), Owner::User(ROOT), Owner::User(1001));
        for (is_wsl, is_mirrored, expected) in [
            (false, false, &[own][..]),
            (true, false, &[own, root]),
            (true, true, &[own, root, Owner::Absent]),
        ] {
            let check = OwnerCheck {
                user: 1000,
                is_wsl,
                is_mirrored,
            };
            let mut callers = vec![own, root, other, Owner::Closed, Owner::Absent];
            callers.retain(|caller| check.allows(*caller));
            assert_eq!(callers, expected);
        }
    }
}
