//! DevTools over a WebSocket.

use crate::WireLog;
use std::future::ready;

use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::oneshot;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::{Message, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Result};

use super::Cdp;

/// A picture or a heap snapshot is one message.
fn unlimited() -> Option<WebSocketConfig> {
    Some(WebSocketConfig::default().max_message_size(None).max_frame_size(None))
}

impl Cdp {
    /// Also gives what the other end says when it closes the socket.
    pub async fn dial(
        url: &str,
        origin: Option<&str>,
        wire: &WireLog,
    ) -> Result<(Self, oneshot::Receiver<String>)> {
        crate::http::prepare_tls();
        let mut request = url.into_client_request()?;
        if let Some(origin) = origin {
            request.headers_mut().insert("Origin", origin.parse()?);
        }
        let (socket, _) =
            tokio_tungstenite::connect_async_with_config(request, unlimited(), true).await?;
        Ok(Self::over_socket(socket, wire))
    }

    /// For a connection that is already open, such as one through adb.
    pub async fn upgrade(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        url: &str,
        wire: &WireLog,
    ) -> Result<(Self, oneshot::Receiver<String>)> {
        Ok(Self::over_socket(
            tokio_tungstenite::client_async_with_config(url, stream, unlimited()).await?.0,
            wire,
        ))
    }

    fn over_socket(
        socket: WebSocketStream<impl AsyncRead + AsyncWrite + Unpin + Send + 'static>,
        wire: &WireLog,
    ) -> (Self, oneshot::Receiver<String>) {
        let (writer, reader) = socket.split();
        let writer = writer.with(|text: String| ready(Ok::<_, Error>(Message::text(text))));
        let (closing, farewell) = oneshot::channel();
        let mut closing = Some(closing);
        let reader =
            reader.take_while(|message| ready(message.is_ok())).filter_map(move |message| {
                ready(match message {
                    Ok(Message::Text(text)) => Some(text.to_string()),
                    Ok(Message::Close(Some(frame))) => {
                        if let Some(closing) = closing.take() {
                            let _ = closing.send(frame.reason.to_string());
                        }
                        None
                    }
                    _ => None,
                })
            });
        (Self::over(writer, reader, wire), farewell)
    }
}
